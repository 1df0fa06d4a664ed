"""Each case plays a target. One of the first few candidates must pass its comparison."""

import re

import pytest
from logs import SITE, analysed, compared_with, pair, put

from redqueen import Kind, Rank
from redqueen.records import integer_record, memory_record


def little(data, size, at=40, signed=False):
    return int.from_bytes(data[at : at + size], "little", signed=signed)


def big(data, size, at=40, signed=False):
    return int.from_bytes(data[at : at + size], "big", signed=signed)


def results(inputs, records_of, rank=Rank.GUESS):
    candidates = analysed(inputs, records_of).candidates
    return [each.apply(inputs[0]) for each in candidates if each.rank <= rank]


@pytest.mark.parametrize("read", [little, big])
@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("size", range(1, 9))
def test_extended_integer(read, signed, size):
    wanted = -100 if signed else 100
    inputs = pair()
    records_of = compared_with(wanted, 8, lambda data: read(data, size, signed=signed))
    field = wanted.to_bytes(size, read.__name__, signed=signed)
    assert results(inputs, records_of, Rank.EXACT) == [put(inputs[0], 40, field)]


def test_field_on_the_right():
    found = results(pair(), lambda data: integer_record(SITE, 0xCAFE, big(data, 4), 4))
    assert big(found[0], 4) == 0xCAFE


def test_neighbours_wrap_at_the_width():
    found = results(pair(), compared_with(0xFFFF, 2, lambda data: little(data, 2)))
    assert [little(data, 2) for data in found] == [0xFFFF, 0, 0xFFFE]


def test_cases_behind_a_subtraction():
    found = results(pair(), compared_with(1000, 4, lambda d: little(d, 4), kind=Kind.SUBTRACT))
    assert {little(data, 4) for data in found} == set(range(999, 1016))


def test_bits_under_a_mask():
    inputs = pair()
    found = results(inputs, compared_with(0x0FF0F0, 4, lambda d: little(d, 4), kind=Kind.TEST))
    value = little(inputs[0], 4)
    assert [little(data, 4) for data in found] == [value & ~0x0FF0F0, value | 0x0FF0F0]


def test_halves():
    def operand(data):
        return big(data, 4, at=90) << 32 | little(data, 4)

    inputs = pair()
    data = inputs[0]
    for each in analysed(inputs, compared_with(0x1122334455667788, 8, operand)).candidates:
        data = each.apply(data)
    assert operand(data) == 0x1122334455667788


@pytest.mark.parametrize("read", [little, big])
@pytest.mark.parametrize("size", [1, 2, 4, 8])
@pytest.mark.parametrize(
    "transform",
    [lambda x: x + 0x3B9ACA07, lambda x: 0x3B9ACA07 - x, lambda x: x ^ 0x3B9ACA07],
    ids=["add", "subtract", "xor"],
)
def test_transform(read, size, transform):
    goal = 0x2122232425262728 % 256**size
    records_of = compared_with(transform(goal), 8, lambda data: transform(read(data, size)))
    assert goal in [read(data, size) for data in results(pair(), records_of, Rank.LIKELY)]


def test_shifted_field_is_left_to_the_solver():
    assert analysed(pair(), compared_with(77, 4, lambda d: little(d, 4) >> 3)).unexplained == [0]


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "wanted", "text"),
    [
        (10, b"314", b"271", 1234567, b"1234567;rest"),
        (10, b"31415", b"27182", 42, b"42;rest"),
        (10, b"00315", b"27182", 42, b"00042;rest"),
        (10, b"-314", b"-271", -90210, b"-90210;rest"),
        (16, b"3aF", b"7bC", 0xC0FFEE, b"c0ffee;rest"),
        (16, b"3AF", b"7BC", 0xC0FFEE, b"C0FFEE;rest"),
        (8, b"644", b"123", 0o104755, b"104755;rest"),
    ],
)
def test_number_as_text(base, ours, theirs, wanted, text):
    inputs = [b"n=" + number + b";rest" for number in (ours, theirs)]
    records_of = compared_with(wanted, 4, lambda data: int(re.split(b"[=;]", data)[1], base))
    assert b"n=" + text in results(inputs, records_of, Rank.EXACT)


def window(data, at=40, size=64):
    return data[at : at + size].ljust(size, b"\0")


@pytest.mark.parametrize("size", [1, 3, 10, 64, 1000])
def test_memory_of_any_length(size):
    wanted = bytes(i * 7 % 256 for i in range(max(size, 64)))
    inputs = pair(2048)
    found = results(inputs, lambda d: memory_record(SITE, wanted, window(d, 40, len(wanted)), size))
    assert found[0] == put(inputs[0], 40, wanted[:size])


@pytest.mark.parametrize("size", [1, 3, 10, 300])
def test_string_with_its_terminator(size):
    wanted = b"k" * size + b"\0"
    inputs = pair(64)
    found = results(inputs, lambda d: memory_record(SITE, window(d), wanted + b"junk" * 16))
    assert found[0] == put(inputs[0], 40, wanted)


def test_copied_token_is_replaced_up_to_its_delimiter():
    def records_of(data):
        return memory_record(SITE, window(data.split(b" ")[1], 0), window(b"remount", 0))

    assert b"do remount now" in results([b"do xy now", b"do qz now"], records_of)


@pytest.mark.parametrize(
    ("decode", "wanted", "written"),
    [
        (lambda raw: raw, "Boot".encode("utf-16le"), "Boot\0".encode("utf-16le")),
        (lambda raw: raw, "Boot".encode("utf-16be"), "Boot\0".encode("utf-16be")),
        (lambda raw: raw[::2], b"Boot", "Boot\0".encode("utf-16le")),
        (lambda raw: raw.decode("latin1").encode("utf-16le"), "Boot".encode("utf-16le"), b"Boot\0"),
        (lambda raw: bytes(byte ^ 1 for byte in raw[:8]), b"13579bdf", b"02468ceg"),
        (lambda raw: bytes(byte - 1 for byte in raw[:8]), b"13579bdf", b"2468:ceg"),
    ],
    ids=["utf16le", "utf16be", "narrowed", "widened", "xored", "added"],
)
def test_recoded_string(decode, wanted, written):
    found = results(
        pair(), lambda d: memory_record(SITE, window(decode(window(d)), 0), window(wanted, 0))
    )
    assert any(data[40:].startswith(written) for data in found[:3])


def test_case_folded_string():
    def records_of(data):
        return memory_record(SITE, window(data[2:].lower(), 0), window(b"help", 0))

    assert b"> help\0" in results([b"> QWERT", b"> ZXCVB"], records_of)


@pytest.mark.parametrize("wanted", [20, 1000])
def test_input_length(wanted):
    found = results(pair(), compared_with(wanted, 4, lambda data: len(data) - 8))
    assert len(found[0]) == wanted + 8
