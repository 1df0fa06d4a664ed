"""One stub of a running guest."""

import os
import weakref
from collections.abc import Mapping
from typing import Any

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.native import ffi, lib
from kafl_fuzzer_horus.stubs.layout import Layout
from kafl_fuzzer_horus.stubs.views import Reading, Record, reader
from kafl_fuzzer_horus.stubs.writer import HEADER_BYTES, Writer
from kafl_fuzzer_horus.vm.guest_memory import GuestMemory, RegionKind


class Stub:
    def __init__(self, memory: GuestMemory, stub_id: int, layout: Layout) -> None:
        self.chunk = memory.chunk(RegionKind.STUB, stub_id)
        self.layout = layout
        self._guest_memory = memory
        self._name = f"stub {stub_id}"
        self._writer = Writer(memory.chunk_view(self.chunk))
        self._lent = memory.chunk_view(self.chunk)
        self._reading: Reading | None = None
        self._lease: weakref.ref[Any] | None = None
        memory.before_change.append(self._expire)

    def write(self, value: Mapping[str, Any]) -> None:
        """For the next run alone. Fields that `value` lacks are zero, or empty."""
        self._guest_memory.expire_views()
        header = self._writer.header
        try:
            self._writer.write(self.layout, value, (self._name, None))
            self._check_room(header.used)
        except BaseException:
            header.root_bytes = 0
            raise
        finally:
            self._guest_memory.note_written(self.chunk, min(header.used, self.chunk.length))

    def read(self) -> Record:
        """The root record. It and all views from it last until the next run or write."""
        header = self._writer.header
        self._check_room(max(header.used, HEADER_BYTES + self.layout.size))
        if header.root_bytes != self.layout.size:
            raise HorusError(
                f"{self._name} holds a record of {header.root_bytes} bytes, but "
                f"{self.layout.name} has {self.layout.size}: was the guest built with this header?"
                if header.root_bytes
                else f"nothing has been written to {self._name}"
            )
        if not self._reading:
            lease = ffi.buffer(ffi.from_buffer(self._lent))
            self._reading, self._lease = Reading(memoryview(lease).toreadonly()), weakref.ref(lease)
        record: Record = reader(self.layout)(self._reading, HEADER_BYTES, (self._name, None), 0)
        return record

    def _check_room(self, needed: int) -> None:
        if needed > self.chunk.length:
            raise HorusError(
                f"the data needs {needed} bytes, but {self._name} has {self.chunk.length}: "
                "make it larger in the guest"
            )

    def _expire(self) -> None:
        reading, self._reading = self._reading, None
        if not reading:
            return
        reading.end()
        # Slices and NumPy's arrays cannot be revoked, so they get pages of their own.
        if self._lease and self._lease() is not None:
            start = ffi.from_buffer("uint8_t[]", self._lent)
            if lib.horus_detach_view(start, self.chunk.length, reading.extent):
                raise HorusError(f"cannot copy {self._name}: {os.strerror(ffi.errno)}")
            self._lent = self._guest_memory.chunk_view(self.chunk)
