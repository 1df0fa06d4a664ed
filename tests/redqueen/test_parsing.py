"""Both log formats come from an untrusted guest."""

import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import SITE, analysed, pair

from kafl_fuzzer_horus.vm.text_log import parse_text_log
from redqueen import Kind, Log
from redqueen.records import integer_record, memory_record

ROOT = Path(__file__).parents[2]
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)

sites = st.integers(0, 2**64 - 1)
operands = st.binary(min_size=1, max_size=100)


@st.composite
def integers(draw):
    width = draw(st.sampled_from([1, 2, 4, 8]))
    values = st.integers(0, 256**width - 1)
    kind = draw(st.sampled_from([Kind.COMPARE, Kind.SUBTRACT]))
    return draw(sites), draw(values), draw(values), width, kind, draw(st.booleans())


memories = st.tuples(sites, operands, operands, st.integers(0, 4096))


def encode(comparison):
    return (memory_record if len(comparison) == 4 else integer_record)(*comparison)


def decode(log):
    return [
        (each.site, each.left, each.right, each.length_hint)
        if each.kind == Kind.MEMORY
        else (each.site, each.left, each.right, each.width, each.kind, each.immediate)
        for each in log
    ]


@seeded
@given(st.lists(integers() | memories))
def test_records_round_trip(comparisons):
    log = Log(b"".join(map(encode, comparisons)))
    assert (decode(log), log.skipped) == (comparisons, 0)


@seeded
@given(st.lists(integers() | memories, min_size=1), st.data())
def test_a_cut_log_keeps_its_whole_records(comparisons, data):
    cut = data.draw(st.integers(1, len(encode(comparisons[-1])) - 1))
    log = Log(b"".join(map(encode, comparisons))[:-cut])
    assert (decode(log), log.skipped) == (comparisons[:-1], 1)


def test_a_log_outlives_its_records():
    records = bytearray(memory_record(SITE, b"left", b"right"))
    log = Log(memoryview(records))
    records[:] = bytes(len(records))
    assert decode(log) == [(SITE, b"left", b"right", 0)]


@pytest.mark.parametrize(("width", "used"), [(0, False), (3, True), (5, True), (255, False)])
def test_odd_widths_are_used_or_counted(width, used):
    def records_of(data):
        odd = integer_record(SITE, int.from_bytes(data[8 : 8 + width % 8], "little"), 9, width)
        return odd + integer_record(SITE + 1, int.from_bytes(data[32:36], "little"), 9, 4)

    inputs = pair()
    offsets = {each.offset for each in analysed(inputs, records_of).candidates}
    assert offsets == ({8, 32} if used else {32})
    assert Log(records_of(inputs[0])).skipped == (0 if used else 1)


def line(site, left, right, width, kind, immediate):
    name, digits = "SUB" if kind == Kind.SUBTRACT else "CMP", 2 * width
    suffix = " IMM" if immediate else ""
    return f"{site:x}\t\t {name} {8 * width}\t{left:0{digits}X}-{right:0{digits}X}{suffix}\n"


@seeded
@given(st.lists(integers()))
def test_text_gives_the_same_records(comparisons):
    text = "".join(line(*each) for each in comparisons).encode()
    assert parse_text_log(text) == b"".join(map(encode, comparisons))


def test_text_strings_are_in_memory_order():
    left, right = b"abc".ljust(64, b"\0"), bytes(range(64))
    text = f"c0de\t\tSTR 512\t{left.hex().upper()}-{right.hex().upper()}\n".encode()
    assert decode(Log(parse_text_log(text))) == [(0xC0DE, left, right, 0)]


@seeded
@given(integers(), st.integers(0, 50), st.integers(0, 4), st.binary(max_size=4))
def test_a_damaged_line_harms_no_other(comparison, at, removed, inserted):
    good = line(*comparison).encode()
    damaged = good[:at] + inserted + good[at + removed :]
    log = Log(parse_text_log(damaged + b"\n" + good))
    assert decode(log)[-1] == comparison
    assert len(log) + log.skipped == 1 + len(list(filter(None, damaged.splitlines())))


def test_hostile_logs_under_sanitizers(tmp_path):
    sources = [Path(__file__).with_name("fuzz_library.c"), *ROOT.glob("redqueen/*.c")]
    flags = "-O1 -Wall -Wextra -Werror -D_GNU_SOURCE -fsanitize=address,undefined"
    flags += " -fno-sanitize-recover=all -Iagent -Iredqueen"
    subprocess.run(["cc", *flags.split(), *sources, "-o", tmp_path / "fuzz"], cwd=ROOT, check=True)
    run = subprocess.run([tmp_path / "fuzz", "8000"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    # The run is worth something only if it got into every encoding.
    assert run.stdout == "encodings never reached: 0\n"
