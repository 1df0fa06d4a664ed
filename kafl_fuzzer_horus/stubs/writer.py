"""Lays Python's values out in a stub."""

import struct
from array import array
from collections.abc import Mapping
from typing import Any

import numpy as np

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.native import ffi, lib
from kafl_fuzzer_horus.stubs.layout import Array, Layout, Reference, Scalar, Shape
from kafl_fuzzer_horus.stubs.views import NESTING_MAX, REFERENCE, Place, describe, dtype_of

HEADER_BYTES = ffi.sizeof("struct horus_stub_header")

_PADDING = bytes(lib.HORUS_STUB_ALIGN)


class Writer:
    """Once the memory is full it only counts, so that `header.used` is the size needed."""

    def __init__(self, memory: memoryview) -> None:
        self._memory = memory
        self._size = len(memory)
        self.header = ffi.from_buffer("struct horus_stub_header *", memory)

    def write(self, layout: Layout, value: Any, place: Place) -> None:
        self.header[0] = (layout.size, 0, HEADER_BYTES)
        self._put(layout, value, self._take(layout.size, zeroed=True), place, 0)

    def _take(self, size: int, zeroed: bool) -> int:
        start: int = lib.horus_stub_take(self.header, size)
        end = self.header.used
        if end <= self._size:
            if zeroed:
                self._memory[start:end] = bytes(end - start)
            elif end > start:
                self._memory[end - len(_PADDING) : end] = _PADDING
        return start

    def _store(self, offset: int, data: bytes | memoryview) -> None:
        if (end := offset + len(data)) <= self._size:
            self._memory[offset:end] = data

    def _put(self, shape: Shape, value: Any, offset: int, place: Place, depth: int) -> None:
        try:
            if isinstance(shape, Scalar):
                self._store(offset, shape.packing.pack(value))
            elif isinstance(shape, Layout):
                self._put_record(shape, value, offset, place, depth)
            else:
                self._put_elements(shape, value, offset, place, depth)
        except (struct.error, TypeError, OverflowError) as error:
            raise HorusError(f"{describe(place)} cannot hold this value: {error}") from None

    def _put_record(self, layout: Layout, value: Any, at: int, place: Place, depth: int) -> None:
        if not isinstance(value, dict | Mapping):
            raise TypeError(f"{layout.name} takes a dict, not a {type(value).__name__}")
        for name, member in value.items():
            if name not in layout.fields:
                raise TypeError(f"{layout.name} has no field '{name}'")
            offset, shape = layout.fields[name]
            self._put(shape, member, at + offset, (name, place), depth)

    def _put_elements(
        self, shape: Array | Reference, value: Any, offset: int, place: Place, depth: int
    ) -> None:
        element = shape.element
        packed = _packed(element, value)
        length = len(value) if packed is None else len(packed) // element.size
        if isinstance(shape, Array):
            if length > shape.length:
                raise TypeError(f"it has room for {shape.length} elements, not {length}")
        elif length:
            if depth == NESTING_MAX:
                raise TypeError(f"it is past the limit of {NESTING_MAX} nested references")
            at, offset = offset, self._take(length * element.size, zeroed=packed is None)
            depth += 1
            if self.header.used <= self._size:
                REFERENCE.pack_into(self._memory, at, offset, length)
        if packed is not None:
            self._store(offset, packed)
            return
        for index, each in enumerate(value):
            self._put(element, each, offset + index * element.size, (index, place), depth)


def _packed(element: Shape, value: Any) -> bytes | memoryview | None:
    """The elements' bytes, if they can be had all at once."""
    if isinstance(value, np.ndarray):
        if value.dtype == dtype_of(element) and value.ndim == 1:
            return np.ascontiguousarray(value).view(np.uint8).data
        if value.dtype.names:
            raise TypeError(f"its elements have the dtype {dtype_of(element)}")
        value = value.tolist()
    if not isinstance(element, Scalar) or element.code == "?":
        return None
    if isinstance(value, bytes | bytearray):
        if element.size != 1:
            raise TypeError("it takes numbers, not bytes")
        return memoryview(value)
    return memoryview(array(element.code, value)).cast("B")
