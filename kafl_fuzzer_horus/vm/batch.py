"""The batch of inputs that a VM works through."""

from collections.abc import Iterator
from itertools import islice

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.native import ffi, lib
from kafl_fuzzer_horus.vm.files import BATCH_BYTES, VmFiles


class InputTooLarge(HorusError):
    def __init__(self, size: int, limit: int) -> None:
        super().__init__(
            f"an input of {size} bytes is over the limit of {limit}: raise --payload-size"
        )


class Batch:
    def __init__(self, files: VmFiles, max_input: int) -> None:
        self._max_input = max_input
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

    def fill(self, inputs: Iterator[bytes]) -> int:
        """Replace the batch with the next inputs, while any would fit, and return how many."""
        entries, used = [], 0
        for data in islice(inputs, lib.HORUS_BATCH_INPUTS_MAX):
            if len(data) > self._max_input:
                raise InputTooLarge(len(data), self._max_input)
            entries.append((used, len(data), 0))
            self._data[used : used + len(data)] = data
            used += len(data)
            if used > BATCH_BYTES:
                break
        self.native.inputs[0 : len(entries)] = entries
        self.native.count, self.native.next = len(entries), 0
        return len(entries)

    def paths(self) -> list[int]:
        return [entry.path for entry in self.native.inputs[0 : self.done]]
