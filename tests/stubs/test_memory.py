"""Stubs in made-up guest RAM, with scattered pages and corrupt content."""

import gc
import struct
import sys
import tracemalloc
from array import array
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kafl_fuzzer_horus.api import HorusError, StaleView, Stub, copy_of
from kafl_fuzzer_horus.native import ffi
from kafl_fuzzer_horus.stubs._views import NESTING_MAX
from kafl_fuzzer_horus.stubs.layout import read_layout
from kafl_fuzzer_horus.vm.guest_memory import GuestMemory, RegionKind
from kafl_fuzzer_horus.vm.memory_file import MemoryFile

PAGE = 4096
PAGES = 8
NODE_AT = 16
CHILDREN_AT = NODE_AT + 16


@cache
def layout(record):
    return read_layout(Path(__file__).parent / "guests/shapes.h", f"struct {record}")


def stub_in(record, frames=range(PAGES)):
    """The stub, and its bytes. Its pages lie above 4 GiB, in that order."""
    ram, chunks = MemoryFile("ram", 2**32 + 2 * PAGES * PAGE), ffi.new("HorusLayout *")
    chunks.chunk_count, chunks.area_count = 1, PAGES
    chunks.chunks[0] = ((RegionKind.STUB, 7, 0, PAGES * PAGE), 0, PAGES)
    chunks.areas[0:PAGES] = [(2**32 + 2 * frame * PAGE, PAGE) for frame in frames]
    memory = GuestMemory(ram.fd, chunks)
    return Stub(memory, 7, layout(record)), memory.chunk_view(memory.chunks[0])


def record(**fields):
    return st.fixed_dictionaries(fields)


def integers(bits):
    return st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def nodes(children):
    return record(value=st.integers(0, 2**64 - 1), name=st.binary(max_size=20), children=children)


points = record(x=integers(16), y=integers(16))
shapes = record(
    small=integers(8),
    flag=st.booleans(),
    medium=st.integers(0, 2**16 - 1),
    colour=st.integers(0, 1),
    ratio=st.floats(allow_nan=False),
    tag=st.binary(min_size=8, max_size=8),
    grid=st.lists(st.lists(points, min_size=2, max_size=2), min_size=2, max_size=2),
    numbers=st.builds(
        lambda some, times: some * times, st.lists(integers(32), max_size=9), st.integers(0, 500)
    ),
    points=st.lists(points, max_size=9),
    tree=st.recursive(
        nodes(st.just([])), lambda child: nodes(st.lists(child, max_size=3)), max_leaves=9
    ),
)
scattered = st.permutations(range(PAGES))


@given(shapes, shapes, scattered)
def test_what_is_written_is_read(earlier, value, frames):
    stub, _ = stub_in("shapes", frames)
    stub.write(earlier)
    stub.write(value)
    assert copy_of(stub.read()) == value


@given(
    shapes,
    scattered,
    st.lists(st.tuples(st.integers(0, 60), st.integers(0, 300) | st.integers(0, 2**32 - 1))),
)
def test_a_corrupt_stub_gives_values_or_our_error(value, frames, damage):
    stub, raw = stub_in("shapes", frames)
    stub.write(value)
    for word, content in damage:
        raw.cast("I")[word] = content
    with suppress(HorusError):
        assert copy_of(stub.read()).keys() == value.keys()


@pytest.mark.parametrize(
    ("offset", "length", "fault"),
    [
        (PAGES * PAGE - 16, 1, "outside the stub"),
        (2**32 - 8, 2**32 - 1, "outside the stub"),
        (NODE_AT, 1, "at itself"),
        (CHILDREN_AT, 1, "at itself"),
        (100, 1, "not aligned"),
    ],
)
def test_a_bad_reference_is_named(offset, length, fault):
    stub, raw = stub_in("node")
    stub.write({"value": 5})
    struct.pack_into("<II", raw, CHILDREN_AT, offset, length)
    assert stub.read().value == 5
    with pytest.raises(HorusError, match=rf"stub 7\.children .*{fault}"):
        _ = stub.read().children


def chain(raw, levels, width):
    """Each level holds `width` nodes, which all refer to the next level."""
    at = NODE_AT
    for level in range(levels):
        count = width if level else 1
        for index in range(count):
            struct.pack_into("<II", raw, at + 24 * index + 16, at + 24 * count, width)
        at += 24 * count


def test_the_nesting_limit():
    stub, raw = stub_in("node")
    stub.write({})
    chain(raw, NESTING_MAX, 1)
    deepest = copy_of(stub.read())
    stub.write(deepest)
    with pytest.raises(HorusError, match="past the limit of 64"):
        stub.write({"children": [deepest]})
    stub.write({})
    chain(raw, NESTING_MAX + 1, 1)
    with pytest.raises(HorusError, match=r"children\[0\]\.children is past the limit of 64"):
        copy_of(stub.read())


def test_shared_children_cannot_blow_up_a_copy():
    stub, raw = stub_in("node")
    stub.write({})
    chain(raw, 60, 2)
    with pytest.raises(HorusError, match="other fields share"):
        copy_of(stub.read())


def test_too_much_data_gives_the_size_needed():
    stub, _ = stub_in("node")
    with pytest.raises(
        HorusError, match=f"needs {16 + 24 + 48 + 2 * 40_000} bytes, but stub 7 has"
    ):
        stub.write({"children": [{"name": bytes(40_000)}] * 2})
    with pytest.raises(HorusError):
        stub.read()


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({"small": 128}, r"\.small cannot hold"),
        ({"smal": 1}, "no field 'smal'"),
        ({"tag": bytes(9)}, r"\.tag .*room for 8"),
        ({"numbers": [2**31]}, r"\.numbers\[0\] cannot hold.* -2147483648 to 2147483647"),
        ({"numbers": b"1234"}, "takes numbers"),
        ({"numbers": np.array([0.5])}, r"\.numbers\[0\] cannot hold"),
        ({"points": [{"x": 1}, {"y": "one"}]}, r"\.points\[1\]\.y cannot hold"),
        ({"tree": [1]}, "takes a dict"),
        ({"tree": {"value": -1}}, r"\.tree\.value cannot hold.* 0 to 18446744073709551615"),
        ({"tree": {"name": "text"}}, "encode it"),
        ({"points": np.zeros(1, [("x", "i2"), ("z", "i2")])}, "have the dtype"),
        ({"points": 5}, "not iterable"),
        ({5: 1}, "no field 5"),
    ],
)
def test_a_value_that_does_not_fit_is_named(value, words):
    with pytest.raises(HorusError, match=words):
        stub_in("shapes")[0].write(value)


@pytest.mark.parametrize(
    "numbers",
    [
        np.array([1, -2, 3], "i4"),
        np.array([1, -2, 3], ">i8"),
        np.array([3, 0, -2, 0, 1], "i4")[::-2],
        array("i", [1, -2, 3]),
        array("h", [1, -2, 3]),
        memoryview(array("i", [1, 0, -2, 0, 3]))[::2],
        (1, np.int8(-2), 3),
    ],
)
def test_each_way_to_give_numbers(numbers):
    stub, _ = stub_in("shapes")
    stub.write(MappingProxyType({"numbers": numbers}))
    assert list(stub.read().numbers) == [1, -2, 3]


def test_an_array_is_only_read():
    stub, _ = stub_in("shapes")
    points = np.ones(2, [("x", "i2"), ("y", "i2")])
    stub.write({"points": points, "numbers": np.array([True, False])})
    points.dtype.names = "p", "q"
    assert np.asarray(stub.read().points).dtype.names == ("x", "y")
    assert list(stub.read().numbers) == [1, 0]


def test_records_are_a_sequence_and_a_numpy_array():
    stub, _ = stub_in("shapes")
    stub.write({"points": np.array([(1, 2), (3, 4), (5, 6)], [("x", "i2"), ("y", "i2")])})
    points = stub.read().points
    assert isinstance(points, Sequence) and [each.x for each in reversed(points)] == [5, 3, 1]
    assert (points[-1].y, [each.y for each in points[::2]], points[3:]) == (6, [2, 6], [])
    assert (repr(points[1]), dir(points[1])) == ("<struct point at stub 7.points[1]>", ["x", "y"])
    assert np.array(points).flags.writeable and not np.asarray(points).flags.writeable
    assert points.count(None) == 0
    with pytest.raises(ValueError, match="not in"):
        points.index(None)
    assert np.asarray(stub.read().grid).shape == (2, 2)
    for index in (3, -4, 2**70):
        with pytest.raises(IndexError):
            points[index]
    with pytest.raises(AttributeError, match="struct point has no field 'z'"):
        _ = points[0].z


def test_reading_and_writing_leave_no_memory_behind():
    stub, _ = stub_in("shapes")
    value = {"numbers": [1000], "points": [{"x": 1000}], "tree": {"children": [{"name": b"a"}]}}

    def use():
        for _ in range(200):
            stub.write(value)
            copy_of(stub.read()), stub.read().points[:], np.asarray(stub.read().points)
            with suppress(HorusError):
                stub.write({"points": [{"x": 2**20}]})
        stub.write(value)
        assert sum(stub.read().numbers[0] for _ in range(5000)) == 5_000_000
        gc.collect()
        sys._clear_type_cache()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        first, second = use(), use()
    finally:
        tracemalloc.stop()
    assert first < 200_000 and second - first < 4000


def test_views_are_of_the_guests_own_bytes():
    stub, raw = stub_in("shapes", reversed(range(PAGES)))
    stub.write({"numbers": np.arange(3000), "points": [{"x": 1, "y": 2}]})
    numbers, points = stub.read().numbers, np.asarray(stub.read().points)
    assert (numbers.format, numbers[2999], points["y"][0]) == ("i", 2999, 2)
    raw[16 + layout("shapes").size :] = bytes(len(raw) - 16 - layout("shapes").size)
    assert (numbers[2999], points["y"][0]) == (0, 0)


def test_an_old_view_fails_or_keeps_its_data():
    stub, _ = stub_in("shapes")
    stub.write({"small": 1, "numbers": [1, 2], "points": [{"x": 1}]})
    old = stub.read()
    numbers, elements = old.numbers, old.points
    derived = np.asarray(old.points), np.frombuffer(old.numbers, "i4"), old.numbers[1:]
    stub.write({"small": 9, "numbers": [9, 9], "points": [{"x": 9}]})
    with pytest.raises(StaleView, match=r"stub 7\.small"):
        _ = old.small
    with pytest.raises(StaleView):
        _ = elements[0].x
    with pytest.raises(StaleView):
        np.asarray(elements)
    with pytest.raises(ValueError, match="released"):
        numbers[0]
    assert (derived[0]["x"][0], derived[1][0], derived[2][0]) == (1, 1, 2)
    assert list(stub.read().numbers) == [9, 9]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("uint8_t a; uint32_t b;", "padding.* after a"),
        ("uint64_t a; uint8_t b;", "padding.* after b"),
        ("uint32_t a : 3;", "bit fields"),
        ("char *text;", r"text is a char \*"),
        ("long count;", "fixed width"),
        ("uint32_t a b;", "cannot read struct s"),
        ("struct absent a;", "cannot read struct s"),
        ("uint32_t a;\n#include <absent.h>\n", "absent.h"),
    ],
)
def test_a_header_that_cannot_be_laid_out(tmp_path, fields, words):
    (tmp_path / "s.h").write_text(f"#include <stdint.h>\nstruct s {{ {fields} }};")
    with pytest.raises(HorusError, match=words):
        read_layout(tmp_path / "s.h", "struct s")


def test_a_kernels_header_as_windows_saves_it(tmp_path):
    text = "#include <linux/horus_stub.h>\n// é\nstruct s { u32 a; __s32 b; HORUS_REF(u8) c; };\n"
    (tmp_path / "s.h").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert list(read_layout(tmp_path / "s.h", "struct s").fields) == ["a", "b", "c"]
