from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kafl_fuzzer_horus.inputs.bytes.trim import shrink
from kafl_fuzzer_horus.triage.minimize import set_cover


@pytest.fixture
def minimize(kafl, parser):
    guest = ["--horus", "--kernel", parser(), "-m", 16, "--machine", "microvm"]
    return lambda *arguments, **options: kafl("minimize", *arguments, *guest, **options)


@pytest.mark.parametrize(
    ("data", "smallest"),
    [
        # Cutting the first mark would leave a crash too, but under another title.
        (b"x" * 5000 + b"!2" + b"y" * 3000 + b"!1", b"!2"),
        (b"some text, and !H hangs", b"!H"),
    ],
    ids=["crash", "timeout"],
)
def test_file_shrinks_and_keeps_its_title(minimize, tmp_path, data, smallest):
    (tmp_path / "input").write_bytes(data)
    minimize("input", "-o", "small", "-t", 0.5)
    result = (tmp_path / "small").read_bytes()
    assert (len(result), result.strip(b"\0")) == (4, smallest)


def test_folder_shrinks_and_keeps_its_edges(minimize, tmp_path):
    (tmp_path / "corpus/nested").mkdir(parents=True)
    inputs = [b"axxx", b"axxxx", b"acxx", b"bxxx", b"xxxx", b"xcxx", b"xx!1"]
    for number, data in enumerate(inputs):
        (tmp_path / f"corpus/nested/{number}").write_bytes(data)
    first = minimize("corpus", "-o", "few")
    assert "a crash or a timeout: 1 input" in first.stderr
    kept = [file.read_bytes() for file in (tmp_path / "few").iterdir()]
    assert sorted(data[:1] for data in kept) == [b"a", b"b", b"x"]
    assert any(data[1:2] == b"c" for data in kept)
    again = minimize("few", "-o", "again")
    edges = [done.stdout.partition("the same ")[2].split()[0] for done in (first, again)]
    assert edges[0] == edges[1]


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("folder/input", "small", "runs normally"),
        ("folder/input", "folder/input", "is the input itself"),
        ("folder", "folder", "is in use"),
    ],
)
def test_refusals_leave_files_alone(minimize, tmp_path, source, output, message):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/input").write_bytes(b"fine")
    assert message in minimize(source, "-o", output, status=1).stderr
    assert [file.read_bytes() for file in (tmp_path / "folder").iterdir()] == [b"fine"]
    assert not (tmp_path / "small").exists()


@given(st.binary(max_size=300), st.binary(min_size=1, max_size=6), st.binary(max_size=300))
def test_shrinking_finds_the_needle(before, needle, after):
    data = before + needle + after
    assert [data, *shrink(data, lambda candidate: needle in candidate)][-1] == needle


@given(st.lists(st.frozensets(st.integers(0, 20)), max_size=12))
def test_cover_is_complete_and_smallest(sets):
    chosen = set_cover([np.array(sorted(each), np.uint16) for each in sets], 21)

    def union(indices):
        return set().union(*(sets[index] for index in indices))

    assert union(chosen) == union(range(len(sets)))
    fewer = combinations(range(len(sets)), len(chosen) - 1) if chosen else []
    assert all(union(indices) != union(chosen) for indices in fewer)


def test_cover_is_not_misled_by_the_largest_set():
    sets = [[0, 1, 2, 3, 7, 8, 9, 10], [4, 5, 11, 12], [6, 13], range(7), range(7, 14)]
    assert set_cover(list(map(np.array, sets)), 14) == [3, 4]


def test_cover_that_is_too_hard_to_work_out_is_still_complete():
    sets = [np.flatnonzero(row) for row in np.random.default_rng(0).random((500, 1000)) < 0.02]
    chosen = set_cover(sets, 1000)
    assert set().union(*(sets[index] for index in chosen)) == set().union(*sets)


def test_a_campaigns_input_is_not_overwritten(campaign, kafl, as_json):
    campaign()
    first, second, *_ = (each["input"] for each in as_json("status")["findings"])
    assert "input of the campaign" in kafl("minimize", first, "-o", second, status=1).stderr
