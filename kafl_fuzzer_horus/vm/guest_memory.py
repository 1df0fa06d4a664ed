"""Guest RAM by physical address, for the regions that the guest registered."""

import mmap
import os
import weakref
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.native import ffi, lib


class RegionKind(IntEnum):
    PAYLOAD = lib.HORUS_REGION_PAYLOAD
    COMPARISONS = lib.HORUS_REGION_COMPARISONS
    STUB = lib.HORUS_REGION_STUB


class ContiguousArea(NamedTuple):
    physical: int
    length: int


class VirtualChunk(NamedTuple):
    """A region that is contiguous in the guest's virtual memory, with its areas in that order."""

    kind: RegionKind
    id: int
    address: int
    length: int
    areas: tuple[ContiguousArea, ...]


class GuestMemory:
    """Every view is of the guest's own pages: nothing is copied, and writes reach the guest."""

    def __init__(self, fd: int, layout: Any) -> None:
        """`fd` is the VM's horus_ram file, and `layout` points to its HorusLayout."""
        self._fd = os.dup(fd)
        weakref.finalize(self, os.close, self._fd)
        self._layout = layout
        # Each is called once, before a run or a write changes what views of its stub show.
        self.readers: list[tuple[VirtualChunk, Callable[[], None]]] = []
        self._ram = memoryview(mmap.mmap(fd, 0))
        self.chunks = tuple(_chunk(layout, each) for each in layout.chunks[0 : layout.chunk_count])
        self._shared = _merged([area for chunk in self.chunks for area in chunk.areas])

    def chunk(self, kind: RegionKind, region_id: int | None = None) -> VirtualChunk:
        """Without an id, the one of that kind with the lowest."""
        found = [each for each in self.chunks if each.kind == kind and region_id in (None, each.id)]
        if not found:
            which = "" if region_id is None else f" with id {region_id}"
            raise HorusError(f"the guest registered no {kind.name.lower()} region{which}")
        return min(found)

    def expire_views(self) -> None:
        while self.readers:
            self.readers.pop()[1]()

    def expire_views_of(self, stub: VirtualChunk) -> None:
        for reader in self.readers[:]:
            if reader[0] is stub:
                self.readers.remove(reader)
                reader[1]()

    def written_count(self, stub: VirtualChunk) -> memoryview:
        """A u32: the next run sees so many of the stub's first bytes, and then the snapshot's."""
        return memoryview(ffi.buffer(self._layout.written + self.chunks.index(stub)))

    def view(self, physical: int, length: int) -> memoryview:
        if not any(
            start <= physical <= physical + length <= start + size for start, size in self._shared
        ):
            raise HorusError(
                f"{length} bytes at physical address {physical:#x} are not in a registered region"
            )
        return self._ram[physical : physical + length]

    def chunk_view(self, chunk: VirtualChunk) -> memoryview:
        """The whole chunk in one piece, however scattered its pages are."""
        areas = ffi.new("ContiguousArea[]", [tuple(area) for area in chunk.areas])
        start = lib.horus_map_areas(self._fd, areas, len(areas))
        if not start:
            raise HorusError(f"cannot map guest memory: {os.strerror(ffi.errno)}")
        owner = ffi.gc(start, lambda pointer: lib.munmap(pointer, chunk.length))
        return memoryview(ffi.buffer(owner, chunk.length))


def _chunk(layout: Any, chunk: Any) -> VirtualChunk:
    areas = layout.areas[chunk.first_area : chunk.first_area + chunk.area_count]
    region = chunk.region
    return VirtualChunk(
        RegionKind(region.kind),
        region.id,
        region.address,
        region.length,
        tuple(ContiguousArea(area.physical, area.length) for area in areas),
    )


def _merged(areas: list[ContiguousArea]) -> list[ContiguousArea]:
    merged: list[ContiguousArea] = []
    for area in sorted(areas):
        if merged and sum(merged[-1]) == area.physical:
            merged[-1] = ContiguousArea(merged[-1].physical, merged[-1].length + area.length)
        else:
            merged.append(area)
    return merged
