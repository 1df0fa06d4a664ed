"""Lists of edges, and maps of the edges seen so far."""

from array import array
from enum import IntEnum
from typing import Any, NewType

from kafl_fuzzer_horus.native import ffi, lib

# One u64 for each edge hit: its id << 8 | the bit of its hit count's bucket. See core/novelty.h.
Edges = NewType("Edges", bytes)
EDGE_BYTES = 8
NO_EDGES = Edges(b"")

_FIRST_IJON = 1 << lib.HORUS_IJON_BIT << 8
_SLOT = "struct horus_edge_slot"


class Novelty(IntEnum):
    NOTHING = lib.HORUS_NOTHING_NEW
    COUNT = lib.HORUS_NEW_COUNT
    EDGE = lib.HORUS_NEW_EDGE


def _edge_array(edges: Edges) -> tuple[Any, int]:
    """The two arguments under which C takes a list of edges."""
    words = ffi.from_buffer("uint64_t[]", edges)
    return words, len(words)


def edge_ids(edges: Edges) -> list[int]:
    return [edge >> 8 for edge in memoryview(edges).cast("Q")]


def hashed_edges(edges: Edges, bitmap_size: int) -> dict[int, int]:
    """For kAFL's files: the bucket at each index of its map."""
    words = memoryview(edges).cast("Q")
    return {(edge >> 8) % bitmap_size: edge & 0xFF for edge in words if edge < _FIRST_IJON}


class SeenMap:
    """For each edge, a bit for each bucket of hit counts, as in kAFL. It grows as needed."""

    def __init__(self) -> None:
        self._map = ffi.new("struct horus_edge_map *")
        self._make_room(1)

    def __getstate__(self) -> tuple[bytes, int, int]:
        return ffi.buffer(self._slots)[:], self._map.used, self._map.ijon_used

    def __setstate__(self, state: tuple[bytes, int, int]) -> None:
        self._slots = ffi.from_buffer(f"{_SLOT}[]", bytearray(state[0]))
        self._map = ffi.new("struct horus_edge_map *", (self._slots, len(self._slots), *state[1:]))

    def copy(self) -> "SeenMap":
        twin = SeenMap()
        twin.__setstate__(self.__getstate__())
        return twin

    @property
    def edge_count(self) -> int:
        return int(self._map.used - self._map.ijon_used)

    def merge(self, edges: Edges) -> Novelty:
        self._make_room(len(edges) // EDGE_BYTES)
        return Novelty(lib.horus_merge_edges(self._map, *_edge_array(edges)))

    def fresh(self, edges: Edges, at_least: Novelty = Novelty.COUNT) -> Edges:
        """Those that `merge` would add."""
        found = ffi.new("uint64_t[]", len(edges) // EDGE_BYTES)
        count = lib.horus_fresh_edges(self._map, *_edge_array(edges), at_least, found)
        return Edges(ffi.buffer(found, EDGE_BYTES * count)[:])

    def rank(self, won: "array[int]", position: int, cost: float, edges: Edges) -> None:
        """`won` counts the edges that each entry is the cheapest way to. A new entry joins it."""
        if is_new := position == len(won):
            won.append(0)
        with ffi.from_buffer("uint32_t[]", won) as counts:
            lib.horus_rank_entry(self._map, counts, position, is_new, cost, *_edge_array(edges))

    def entries_reaching(self, edge_id: int) -> int:
        """Of those that have been ranked."""
        return int(lib.horus_find_edge(self._map, edge_id << 8).entries)

    def hashed(self, bitmap_size: int) -> bytes:
        """As kAFL's files have it."""
        bitmap = ffi.new("uint8_t[]", bitmap_size)
        lib.horus_hash_edges(self._map, bitmap, bitmap_size)
        return bytes(ffi.buffer(bitmap))

    def _make_room(self, count: int) -> None:
        needed = (self._map.used + count) * 4 // 3
        if needed >= self._map.size:
            slots = ffi.new(f"{_SLOT}[]", 1 << needed.bit_length())
            lib.horus_move_edges(self._map, slots, len(slots))
            self._slots = slots


class RunCoverage:
    """The counters of the last run."""

    def __init__(self, native: Any) -> None:
        self._native = ffi.addressof(native)
        self._list = ffi.new("uint64_t[]", 0)
        self._path = ffi.new("uint64_t *")

    def edges(self) -> Edges:
        if len(self._list) < (room := self._native.edges.count + lib.HORUS_IJON_SLOTS):
            self._list = ffi.new("uint64_t[]", 2 * room)
        count = lib.horus_list_edges(self._native, self._list)
        return Edges(ffi.buffer(self._list, EDGE_BYTES * count)[:])

    def check(self) -> tuple[int, int]:
        """Its Novelty against the runs that were marked as seen, and a hash of its path."""
        return lib.horus_check_novelty(self._native, self._path), self._path[0]

    def mark_seen(self) -> None:
        lib.horus_mark_seen(self._native)

    def fold_into(self, bitmap: Any, size: int) -> None:
        lib.horus_fold_coverage(self._native, bitmap, size)
