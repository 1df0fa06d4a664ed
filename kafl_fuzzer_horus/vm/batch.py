"""The batch of inputs that a VM works through."""

from collections.abc import Iterator, Sequence

from kafl_fuzzer_horus.native import ffi, lib
from kafl_fuzzer_horus.vm.files import VmFiles


class Batch:
    def __init__(self, files: VmFiles) -> None:
        self.native = files.batch.pointer("HorusBatch")
        self.capacity = files.batch_bytes
        self._data = memoryview(files.batch.map)[ffi.sizeof("HorusBatch") :]

    def __len__(self) -> int:
        return int(self.native.count)

    def __iter__(self) -> Iterator[bytes]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> bytes:
        entry = self.native.inputs[index]
        return bytes(self._data[entry.offset : entry.offset + entry.length])

    @property
    def done(self) -> int:
        return int(self.native.next)

    def fill(self, inputs: Sequence[bytes]) -> int:
        """Replace the batch with as many of the first inputs as fit, and return how many."""
        entries = []
        used = 0
        for data in inputs[: lib.HORUS_BATCH_INPUTS_MAX]:
            if used + len(data) > self.capacity:
                break
            entries.append((used, len(data), 0))
            used += len(data)
        self._data[:used] = b"".join(inputs[: len(entries)])
        self.native.inputs[0 : len(entries)] = entries
        self.native.count, self.native.next = len(entries), 0
        return len(entries)

    def paths(self) -> list[int]:
        return [entry.path for entry in self.native.inputs[0 : self.done]]
