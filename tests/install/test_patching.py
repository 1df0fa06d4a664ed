import json
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kafl_fuzzer_horus.build import patching
from kafl_fuzzer_horus.build.patching import END, START, Hook, Patch
from kafl_fuzzer_horus.errors import HorusError

SOURCE = """\
#include <stdio.h>
static int first(int a);

static int first(int a)
{
\tstep();
\treturn a;
}

int second(int a,
           int b) {
\tstep();
\tif (a) {
\t\tfirst(b);
\t}
}
"""
PATCH = Patch(
    {"new/deep/file.c": b"int ours;\n"},
    [Hook("main.c", r"step\(\);", "\thook();", function="first"), Hook("Makefile", END, "y += z")],
)


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "main.c").write_text(SOURCE)
    (tmp_path / "Makefile").write_text("y := x")
    return tmp_path


def contents(tree):
    return {path: path.is_file() and path.read_bytes() for path in tree.rglob("*")}


@pytest.mark.parametrize(
    ("anchor", "where", "function", "line_before"),
    [
        (r"step\(\);", "after", "first", 6),
        (r"step\(\);", "before", "second", 11),
        (r"\tfirst\(b\);|#include .*", "after", None, 1),
        (START, "after", "first", 5),
        (START, "after", "second", 11),
        (END, "before", "second", 15),
        (START, "after", None, 0),
        (END, "after", None, 16),
    ],
)
def test_hook_placement(tree, anchor, where, function, line_before):
    patching.apply(tree, Patch(hooks=[Hook("main.c", anchor, "HOOK", where, function)]))
    lines = SOURCE.splitlines()
    lines[line_before:line_before] = ["/* horus: begin */", "HOOK", "/* horus: end */"]
    assert (tree / "main.c").read_text().splitlines() == lines


def test_hooks_at_one_place_keep_their_order(tree):
    patching.apply(tree, Patch(hooks=[Hook("Makefile", END, "one"), Hook("Makefile", END, "two")]))
    lines = (tree / "Makefile").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#")] == ["y := x", "one", "two"]


def test_second_run_touches_nothing(tree):
    assert patching.apply(tree, PATCH) == ["Makefile", "main.c", "new/deep/file.c"]
    times = {path: path.stat().st_mtime_ns for path in tree.rglob("*")}
    assert patching.apply(tree, PATCH) == []
    assert times == {path: path.stat().st_mtime_ns for path in tree.rglob("*")}
    assert patching.diff(tree, PATCH) == ""


def test_older_patch_is_replaced_and_reverted(tree):
    original = contents(tree)
    newer = Patch({"other.c": b""}, [Hook("main.c", END, "int last;")])
    patching.apply(tree, PATCH)
    patching.apply(tree, newer)
    assert not (tree / "new").exists()
    assert (tree / "Makefile").read_text() == "y := x"
    assert "hook();" not in (tree / "main.c").read_text()
    patching.revert(tree, PATCH)
    assert contents(tree) == original


def test_edits_and_modes_survive(tree):
    (tree / "main.c").chmod(0o750)
    patching.apply(tree, PATCH)
    with (tree / "main.c").open("a") as file:
        file.write("int theirs;\n")
    patching.revert(tree, PATCH)
    assert (tree / "main.c").read_text() == SOURCE + "int theirs;\n"
    assert (tree / "main.c").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    ("files", "hook", "message"),
    [
        ({}, Hook("main.c", "absent", "x"), "main.c: absent matches no lines"),
        ({}, Hook("main.c", r"step\(\);", "x"), "matches 2 lines"),
        ({}, Hook("main.c", START, "x", function="third"), r"in third\(\) matches no"),
        ({}, Hook("gone.c", END, "x"), "gone.c: no such file"),
        ({"Makefile": b""}, Hook("main.c", END, "x"), "Makefile: exists already"),
    ],
)
def test_a_problem_is_named_and_nothing_is_written(tree, files, hook, message):
    original = contents(tree)
    with pytest.raises(HorusError, match=message):
        patching.apply(tree, Patch({**PATCH.files, **files}, [PATCH.hooks[0], hook]))
    assert contents(tree) == original


def test_failed_write_leaves_nothing(tree):
    (tree / "new").write_text("a file where a folder must go")
    original = contents(tree)
    with pytest.raises(HorusError, match="cannot write"):
        patching.apply(tree, PATCH)
    assert contents(tree) == original


@pytest.mark.parametrize("manifest", ["{", json.dumps({"added": ["../outside"], "hooked": []})])
def test_damaged_manifest(tree, manifest):
    (tree / patching.MANIFEST).write_text(manifest)
    with pytest.raises(HorusError, match="damaged"):
        patching.revert(tree, PATCH)


def test_diff_is_what_apply_does(tree):
    diff = patching.diff(tree, PATCH)
    subprocess.run(["git", "apply", "-"], input=diff, text=True, cwd=tree, check=True)
    by_diff = contents(tree)
    subprocess.run(["git", "apply", "-R", "-"], input=diff, text=True, cwd=tree, check=True)
    patching.apply(tree, PATCH)
    (tree / patching.MANIFEST).unlink()
    assert contents(tree) == by_diff


PIECES = st.sampled_from([b"\n", b"\r\n", b"{", b"}", b"int f(void)", b";", b"\xff", b"\x0c"])


@settings(derandomize=True, deadline=None)
@given(st.lists(PIECES | st.binary(max_size=4)).map(b"".join), st.sampled_from([None, "f"]))
def test_any_file_comes_back_byte_for_byte(content, function):
    patch = Patch(hooks=[Hook("a.c", anchor, "x", function=function) for anchor in (START, END)])
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "a.c")
        file.write_bytes(content)
        try:
            patching.apply(file.parent, patch)
        except HorusError:
            assert function
        else:
            assert file.read_bytes().count(b"horus: begin") == 2
            patching.revert(file.parent, patch)
        assert contents(file.parent) == {file: content}
