"""Typed views of what a guest wrote. Nothing is copied, and nothing is trusted."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from struct import Struct
from typing import Any, ClassVar

import numpy as np

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.native import lib
from kafl_fuzzer_horus.stubs.layout import Array, Layout, Reference, Scalar, Shape

NESTING_MAX = 64
REFERENCE = Struct("<II")

_FAULTS = {
    lib.HORUS_REF_OUTSIDE: "points outside the stub",
    lib.HORUS_REF_BACKWARD: "points at itself, or at what comes before it",
    lib.HORUS_REF_UNALIGNED: "is not aligned",
}

# A field's name or an index, and the place of what holds it.
Place = tuple[str | int, "Place"] | tuple[str, None]


class StaleView(HorusError):
    pass


def describe(place: Place) -> str:
    part, holder = place
    if holder is None:
        return str(part)
    return describe(holder) + (f"[{part}]" if isinstance(part, int) else f".{part}")


class Reading:
    """A stub's memory, for as long as it holds one run's data."""

    def __init__(self, memory: memoryview) -> None:
        self.memory: memoryview | None = memory
        self.extent = 0  # of the buffers given out
        self._given = [memory]

    def live(self, place: Place) -> memoryview:
        if self.memory is None:
            raise StaleView(
                f"{describe(place)} was read before the stub's last run or write: "
                "call read() again, or keep a copy"
            )
        return self.memory

    def buffer(self, place: Place, start: int, end: int, code: Any = "B") -> memoryview:
        view: memoryview = self.live(place)[start:end].cast(code)
        self._given.append(view)
        if end > self.extent:
            self.extent = end
        return view

    def end(self) -> None:
        self.memory = None
        for view in self._given:
            try:  # noqa: SIM105 (suppress() takes ten times as long)
                view.release()
            except BufferError:  # Stub sees to those that others still hold.
                pass
        self._given.clear()


class Record:
    """Its fields are its attributes."""

    __slots__ = ("_depth", "_offset", "_place", "_reading")
    _layout: ClassVar[Layout]

    def __init__(self, reading: Reading, offset: int, place: Place, depth: int) -> None:
        self._reading, self._offset, self._place, self._depth = reading, offset, place, depth

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{self._layout.name} has no field '{name}'")

    def __repr__(self) -> str:
        return f"<{self._layout.name} at {describe(self._place)}>"


class Elements(Sequence[Any]):
    """An array of anything but numbers. NumPy reads it in place, as a structured array."""

    def __init__(
        self, reading: Reading, offset: int, place: Place, depth: int, shape: Shape, length: int
    ) -> None:
        self._reading, self._offset, self._place, self._depth = reading, offset, place, depth
        self._shape, self._length = shape, length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        indices = range(self._length)[index]
        return list(self._at(indices)) if isinstance(index, slice) else next(self._at([indices]))

    def __iter__(self) -> Iterator[Any]:
        return self._at(range(self._length))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(np.frombuffer(self.raw, dtype_of(self._shape)), dtype, copy=copy)

    @property
    def raw(self) -> memoryview:
        end = self._offset + self._length * self._shape.size
        return self._reading.buffer(self._place, self._offset, end)

    def _at(self, indices: Sequence[int]) -> Iterator[Any]:
        read, size = reader(self._shape), self._shape.size
        for index in indices:
            place = (index, self._place)
            yield read(self._reading, self._offset + index * size, place, self._depth)


Reader = Callable[[Reading, int, Place, int], Any]


@cache
def reader(shape: Shape) -> Reader:
    """Gives the value of that shape at an offset, which must lie within the memory."""
    match shape:
        case Scalar():
            unpack = shape.packing.unpack_from
            return lambda reading, offset, place, _: unpack(reading.live(place), offset)[0]
        case Array(element, length):
            return partial(_elements, element, length)
        case Reference(element):
            return partial(_follow, element)
        case _:
            members = {name: _member(name, *where) for name, where in shape.fields.items()}
            return type(shape.name, (Record,), {"__slots__": (), "_layout": shape, **members})


@cache
def dtype_of(shape: Shape) -> np.dtype:
    match shape:
        case Scalar(code):
            return np.dtype(f"<{code}")
        case Array(element, length):
            return np.dtype((dtype_of(element), length))
        case Reference():
            return np.dtype([("offset", "<u4"), ("length", "<u4")])
        case _:
            return np.dtype([(name, dtype_of(each)) for name, (_, each) in shape.fields.items()])


def _member(name: str, offset: int, shape: Shape) -> property:
    read = reader(shape)
    unpack = shape.packing.unpack_from if isinstance(shape, Scalar) else None

    def get(record: Record) -> Any:
        reading = record._reading
        if unpack and reading.memory is not None:
            return unpack(reading.memory, record._offset + offset)[0]
        return read(reading, record._offset + offset, (name, record._place), record._depth)

    return property(get)


def _follow(element: Shape, reading: Reading, at: int, place: Place, depth: int) -> Any:
    memory = reading.live(place)
    offset, length = REFERENCE.unpack_from(memory, at)
    if fault := lib.horus_check_ref(len(memory), at, offset, length, element.size):
        raise HorusError(
            f"{describe(place)} {_FAULTS[fault]}: offset {offset}, length {length}, "
            f"in a stub of {len(memory)} bytes"
        )
    if length and depth == NESTING_MAX:
        raise HorusError(f"{describe(place)} is past the limit of {NESTING_MAX} nested references")
    return _elements(element, length, reading, offset if length else 0, place, depth + 1)


def _elements(
    element: Shape, length: int, reading: Reading, offset: int, place: Place, depth: int
) -> memoryview | Elements:
    if isinstance(element, Scalar):
        return reading.buffer(place, offset, offset + length * element.size, element.code)
    return Elements(reading, offset, place, depth, element, length)


def copy_of(view: Any) -> Any:
    """As dicts, lists, bytes and numbers, which outlast the run."""
    # References can share what they point to, which could double the copy at each level.
    room = len(view._reading.live(view._place)) if isinstance(view, Record | Elements) else None

    def spend(size: int, holder: Any) -> None:
        nonlocal room
        if room is not None and (room := room - size) < 0:
            raise HorusError(f"{describe(holder._place)} refers to data that other fields share")

    def copy(value: Any, holder: Any) -> Any:
        if isinstance(value, Record):
            return {name: copy(getattr(value, name), value) for name in value._layout.fields}
        if isinstance(value, Elements):
            spend(not value, holder)
            return [copy(each, value) for each in value]
        if isinstance(value, memoryview):
            spend(value.nbytes or 1, holder)
            return value.tobytes() if value.format == "B" else value.tolist()
        spend(1, holder)
        return value

    return copy(view, view)
