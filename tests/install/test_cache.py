import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.install.cache import cached_build, work_tree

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
    assert [file.name for file in result.iterdir()] == ["whole"]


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


def test_unusable_cache_names_the_remedy(private_cache):
    private_cache.touch()
    with pytest.raises(HorusError, match="HORUS_CACHE"):
        cached_build("thing", [], pytest.fail)
