"""Lists of edges, and maps of the edges seen so far."""

import mmap
from enum import IntEnum
from typing import Any, NewType

from kafl_fuzzer_horus.native import ffi, lib

# One u32 for each edge hit: its index in the bitmap << 8 | the bit of its hit count's bucket.
Edges = NewType("Edges", bytes)


class Novelty(IntEnum):
    NOTHING = lib.HORUS_NOTHING_NEW
    COUNT = lib.HORUS_NEW_COUNT
    EDGE = lib.HORUS_NEW_EDGE


def edge_array(edges: Edges) -> tuple[Any, int]:
    """The two arguments under which C takes a list of edges."""
    array = ffi.from_buffer("uint32_t[]", edges)
    return array, len(array)


def fit(edges: Edges, bitmap_size: int) -> bool:
    return bool(lib.horus_edges_fit(*edge_array(edges), bitmap_size))


def edge_indices(edges: Edges) -> list[int]:
    return [edge >> 8 for edge in memoryview(edges).cast("I")]


class SeenMap:
    """A byte for each edge, and in it a bit for each bucket of hit counts, as in kAFL."""

    def __init__(self, buckets: bytearray | mmap.mmap) -> None:
        self.buckets = buckets

    @property
    def native(self) -> Any:
        return ffi.from_buffer("uint8_t[]", self.buckets)

    @property
    def edge_count(self) -> int:
        return len(self.buckets) - bytes(self.buckets).count(0)

    def merge(self, edges: Edges) -> Novelty:
        return Novelty(lib.horus_merge_edges(self.native, *edge_array(edges)))

    def fresh(self, edges: Edges) -> Edges:
        """Those that `merge` would add."""
        found = ffi.new("uint32_t[]", len(edges) // 4)
        count = lib.horus_fresh_edges(self.native, *edge_array(edges), found)
        return Edges(ffi.buffer(found, 4 * count)[:])


class RunCoverage:
    """The bitmap of the last run."""

    def __init__(self, native: Any) -> None:
        self._native = ffi.addressof(native)
        self._edges = ffi.new("uint32_t[]", native.line_count * lib.HORUS_LINE_SIZE)
        self._path = ffi.new("uint64_t *")

    def edges(self) -> Edges:
        return Edges(
            ffi.buffer(self._edges, 4 * lib.horus_list_edges(self._native, self._edges))[:]
        )

    def check(self, seen: SeenMap) -> tuple[Novelty, int]:
        """How new it is, and a hash of its path."""
        novelty = lib.horus_check_novelty(self._native, seen.native, self._path)
        return Novelty(novelty), self._path[0]
