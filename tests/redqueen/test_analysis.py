"""What holds for the candidates whatever their encoding."""

import pytest
from logs import SITE, analysed, compared_with, pair, put

from redqueen import Checksum, Checksums, Encoding, Field, Log, Paint, Rank, Sightings, paint
from redqueen.records import integer_record, memory_record


def word(data, at):
    return int.from_bytes(data[at : at + 4], "little")


def many_gates(data):
    return b"".join(
        integer_record(SITE + at, word(data, at), 1000 + at, 4, immediate=True) * 2
        for at in range(0, len(data), 4)
    )


def test_a_lookalike_that_the_operand_does_not_follow_gets_no_candidate():
    ours, theirs = pair()
    ours = put(ours, 8, ours[100:104])
    analysis = analysed([ours, theirs], compared_with(7, 4, lambda data: word(data, 100)))
    assert {each.offset for each in analysis.candidates} == {100}
    assert analysis.field(0) == Field(100, 4, Encoding.LITTLE_ENDIAN, True)


def test_only_a_comparison_that_never_changes_gets_ever_rarer_turns():
    def turns(inputs):
        target, sightings = compared_with(7, 4, lambda data: word(data, 100)), Sightings()
        return [n for n in range(1, 20) if analysed(inputs, target, sightings=sightings).candidates]

    ours, theirs = pair()
    assert turns([ours, put(theirs, 100, ours[100:104])]) == [1, 2, 4, 8, 16]
    assert turns([ours, theirs]) == list(range(1, 20))


def test_candidates_are_ordered_distinct_and_bounded():
    inputs = pair(1024)
    candidates = analysed(inputs, many_gates, max_candidates=300).candidates
    assert [each.rank for each in candidates] == [Rank.EXACT] * 256 + [Rank.NEAR] * 44
    assert len({each.apply(inputs[0]) for each in candidates}) == 300


def test_every_field_of_a_large_input_is_found():
    analysis = analysed(pair(40960), many_gates, max_size=40960, max_candidates=20000)
    exact = {each.offset for each in analysis.candidates if each.rank == Rank.EXACT}
    assert exact == set(range(0, 40960, 4))


def test_no_candidate_outgrows_the_payload():
    inputs = pair(64)
    analysis = analysed(
        inputs, lambda data: memory_record(SITE, data[56:], b"x" * 20 + b"\0"), max_size=64
    )
    assert {len(each.apply(inputs[0])) for each in analysis.candidates} == {64}


def test_comparisons_of_an_earlier_run_are_passed_over():
    inputs = pair(16)
    analysis = analysed(inputs, many_gates, earlier=Log(many_gates(inputs[0][:12])))
    assert {each.offset for each in analysis.candidates} == {12}


def test_constants_that_match_nothing_are_kept():
    def records_of(data):
        return (
            integer_record(SITE, 5, 0xFEEDFACE, 4, immediate=True)
            + integer_record(SITE + 1, word(data, 0), 0x11223344, 4, immediate=True)
            + memory_record(SITE + 2, b"\1\2\3\4\0", b"keyword\0junk")
        )

    assert set(analysed(pair(), records_of).constants) == {b"\xce\xfa\xed\xfe", b"keyword"}


def test_inputs_of_two_sizes_are_refused():
    with pytest.raises(ValueError, match="differ in size"):
        analysed([b"ab", b"abc"], lambda data: b"")


def test_text_paint_keeps_numbers_and_words_what_they_are():
    text = b"mode=0755 id=9fA3 Name"
    painted = paint(text, text, Paint.TEXT, seed=1)
    assert [a == b for a, b in zip(text, painted, strict=True)] == [c in b"= " for c in text]
    assert int(painted[5:9], 8) != 0o755
    assert int(painted[13:17], 16) != 0x9FA3
    assert painted[18:].istitle()


@pytest.mark.parametrize("inserted", [0, 3])
def test_repair_picks_the_field_nearest_to_its_old_place(inserted):
    checksums = Checksums([Checksum(SITE, 10, 8, 2, side=1, big_endian=True)])
    data = b"\xab\xcd" + bytes(8 + inserted) + b"\xab\xcd" + bytes(6)
    repaired = checksums.repair(data, integer_record(SITE, 0x1234, 0xABCD, 4))
    assert repaired == put(data, 10 + inserted, b"\x12\x34")
    assert checksums.repair(repaired, integer_record(SITE, 0x1234, 0x1234, 4)) is None
