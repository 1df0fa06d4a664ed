from pathlib import Path

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kafl_fuzzer_horus.vm.conditions import Input
from kafl_fuzzer_horus.vm.discovery import Discovery
from kafl_fuzzer_horus.workdir import store
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.journal import Journal
from kafl_fuzzer_horus.workdir.records import Accepted, Advanced, Trimmed

FOUND = Discovery("regular", Input(b"payload", True), bytes(range(8)), 7, 0.5, "import")


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    return Journal(WorkDir(tmp_path_factory.mktemp("work")))


def write(journal, *records):
    journal.path.write_bytes(b"")
    for record in records:
        journal.add(record)
    return journal.path.read_bytes()


def test_changes_apply_to_their_input(journal):
    write(journal, Accepted(1, FOUND), Trimmed(1, b"p", 0.25, FOUND.edges), Advanced(1, "final"))
    trimmed = FOUND._replace(input=Input(b"p", True), cost=0.25)
    assert journal.read() == {1: Accepted(1, trimmed, "final")}


def test_a_field_may_be_added_or_missing(journal):
    fields = msgpack.unpackb(write(journal, Accepted(1, FOUND))) | {"new part": 1}
    del fields["waits_long"]
    journal.path.write_bytes(msgpack.packb(fields))
    assert journal.read()[1].discovery == FOUND._replace(input=Input(b"payload"))


@given(st.integers(0, 400), st.booleans())
def test_a_damaged_end_is_cut_off_and_the_journal_goes_on(journal, kept, has_zeros):
    first = write(journal, Accepted(1, FOUND))
    second = write(journal, Accepted(2, FOUND))
    end = second[: kept % len(second)]
    journal.path.write_bytes(first + end.ljust(len(second) * has_zeros, b"\0"))
    assert list(journal.read(repair=True)) == [1]
    journal.add(Accepted(3, FOUND))
    assert journal.read() == {1: Accepted(1, FOUND), 3: Accepted(3, FOUND)}


def test_format_1_gives_what_its_files_hold():
    workdir = WorkDir(Path(__file__).with_name("format_1"))
    copies = Journal(workdir).read()
    assert len(copies) == 7
    for number, copy in copies.items():
        assert copy == store.load(workdir, copy.discovery.kind, number)
