import difflib
import shutil

import pytest

from kafl_fuzzer_horus.build import SOURCES


def contents(tree):
    return {str(f.relative_to(tree)): f.read_bytes() for f in tree.rglob("*") if f.is_file()}


@pytest.fixture
def tree(nyx_tree, tmp_path, kafl):
    """A copy of the one folder that the patch touches."""
    shutil.copytree(nyx_tree / "nyx", tmp_path / "tree/nyx")
    for manifest in nyx_tree.glob(".horus-patch.json"):
        shutil.copy(manifest, tmp_path / "tree")
    kafl("patch-nyx", "tree", "--uninstall")
    return tmp_path / "tree"


def test_patch_adds_the_core_unchanged_and_at_most_60_lines(kafl, tree):
    before = contents(tree)
    kafl("patch-nyx", tree)
    after = contents(tree)
    for source in (SOURCES / "nyx-patches/core").iterdir():
        assert after[f"nyx/horus/{source.name}"] == source.read_bytes()
    marks = [
        line[0]
        for name, old in before.items()
        if old != after[name]
        for line in difflib.ndiff(old.decode().splitlines(), after[name].decode().splitlines())
    ]
    assert "-" not in marks
    assert 0 < marks.count("+") <= 60


def test_dry_run_repeat_and_uninstall(kafl, tree):
    before = contents(tree)
    assert "+++ b/nyx/redqueen.c" in kafl("patch-nyx", tree, "--dry-run").stdout
    assert contents(tree) == before
    kafl("patch-nyx", tree)
    assert "files changed: 0" in kafl("patch-nyx", tree).stdout
    kafl("patch-nyx", tree, "--uninstall")
    assert contents(tree) == before


def test_another_folder_is_refused(kafl, tmp_path):
    assert "is not a QEMU-Nyx source tree" in kafl("patch-nyx", tmp_path, status=1).stderr


def test_a_tree_that_differs_is_left_alone_and_the_hook_named(kafl, tmp_path):
    (tmp_path / "tree/nyx").mkdir(parents=True)
    (tmp_path / "tree/nyx/interface.c").write_text("int other;\n")
    assert "in nyx_realize() matches no lines" in kafl("patch-nyx", "tree", status=1).stderr
    assert contents(tmp_path / "tree") == {"nyx/interface.c": b"int other;\n"}
