import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kafl_fuzzer_horus.build.cache import cached_build, cached_result, is_cached, work_tree
from kafl_fuzzer_horus.errors import HorusError

pytestmark = pytest.mark.usefixtures("private_cache")


def test_content_decides_and_not_place_or_time(tmp_path):
    builds = []
    for folder, text in [("a", "same"), ("b", "same"), ("c", "other")]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "file").write_text(text)
    a, b, c = (cached_build("thing", [tmp_path / name], builds.append) for name in "abc")
    assert a == b != c
    assert len(builds) == 2


def test_interrupted_build_leaves_no_result():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_build("thing", ["1"], interrupted)
    result = cached_build("thing", ["1"], lambda folder: (folder / "whole").touch())
    assert [file.name for file in result.glob("[!.]*")] == ["whole"]


def test_two_callers_build_once():
    builds = []

    def build(folder):
        time.sleep(0.2)
        builds.append(folder)

    with ThreadPoolExecutor() as pool:
        results = set(pool.map(lambda _: cached_build("thing", ["1"], build), range(2)))
    assert len(builds) == len(results) == 1


def test_old_results_go():
    results = [cached_build("thing", [str(n)], lambda _: time.sleep(0.02)) for n in range(8)]
    assert [result.exists() for result in results] == [False] * 4 + [True] * 4


def test_work_tree_stays_until_its_source_changes():
    (work_tree("thing", ["1"], lambda _: None) / "object").touch()
    assert (work_tree("thing", ["1"], pytest.fail) / "object").exists()
    assert not any(work_tree("thing", ["2"], lambda _: None).iterdir())


DAMAGES = [lambda file: file.write_text("wh"), Path.unlink]


def write_product(folder):
    (folder / "firmware").mkdir()
    (folder / "firmware/file").write_text("whole")


@pytest.mark.parametrize("damage", DAMAGES, ids=["truncated", "missing"])
@pytest.mark.parametrize("file", ["firmware/file", ".sizes.json"])
def test_a_damaged_result_is_built_again(damage, file):
    result = cached_build("thing", [], write_product)
    assert is_cached("thing", [])
    damage(result / file)
    assert not is_cached("thing", [])
    assert not cached_result("thing", []).exists()
    assert (cached_build("thing", [], write_product) / "firmware/file").read_text() == "whole"
    assert cached_build("thing", [], pytest.fail) == result


@pytest.mark.parametrize("damage", DAMAGES, ids=["truncated", "missing"])
def test_a_damaged_work_tree_is_made_afresh(damage):
    made = []

    def build(_):
        tree = work_tree("thing", [], made.append)
        if not (tree / "firmware").exists():
            write_product(tree)

    def fail_early(_):
        raise HorusError("a package is missing")

    for version in "12":
        cached_build("thing", [version], build)
    (tree,) = made
    damage(tree / "firmware/file")
    with pytest.raises(HorusError):
        cached_build("thing", ["3"], fail_early)
    cached_build("thing", ["3"], build)
    assert (len(made), (tree / "firmware/file").read_text()) == (2, "whole")


def test_unusable_cache_names_the_remedy(private_cache):
    private_cache.touch()
    with pytest.raises(HorusError, match="HORUS_CACHE"):
        cached_build("thing", [], pytest.fail)
