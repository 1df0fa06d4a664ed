"""One stub of a running guest."""

from collections.abc import Mapping, Sequence
from typing import Any

from kafl_fuzzer_horus.stubs._views import Elements, Reading, Record, Shape, read_root, write_root
from kafl_fuzzer_horus.vm.guest_memory import GuestMemory, RegionKind

Sequence.register(Elements)


class Stub:
    def __init__(self, memory: GuestMemory, stub_id: int, layout: Shape) -> None:
        self.chunk = memory.chunk(RegionKind.STUB, stub_id)
        self.layout = layout
        self._memory = memory
        self._name = f"stub {stub_id}"
        self._written = memory.written_count(self.chunk)
        self._mapping = memory.chunk_view(self.chunk)
        self._reading: Reading | None = None

    def write(self, value: Mapping[str, Any]) -> None:
        """For the next run alone. Fields that `value` lacks are zero, or empty."""
        self._memory.expire_views_of(self.chunk)
        write_root(self._mapping, self._written, self.layout, self._name, value)

    def read(self) -> Record:
        """The root record. It and all views from it last until the next run or `write`."""
        if not self._reading:
            self._reading = Reading(self._mapping)
            self._memory.readers.append((self.chunk, self._expire))
        return read_root(self._reading, self.layout, self._name)

    def _expire(self) -> None:
        reading, self._reading = self._reading, None
        if reading and reading.end():
            self._mapping = self._memory.chunk_view(self.chunk)
