"""A log in memory with one writer, which never waits for its readers."""

import mmap
import os
import pickle
import struct
from collections.abc import Iterator
from typing import Generic, TypeVar

from kafl_fuzzer_horus.vm.memory_file import MemoryFile

_RAW_BYTES_MAX = 64 << 20
_LENGTH = struct.Struct("<Q")

Record = TypeVar("Record")


class Channel(Generic[Record]):
    """Make it before forking. Each process reads on from its own `offset`."""

    def __init__(self, name: str) -> None:
        self._file = MemoryFile(name)
        self._released = 0
        self.offset = 0

    def append(self, record: Record) -> None:
        body = pickle.dumps(record, pickle.HIGHEST_PROTOCOL)
        os.writev(self._file.fd, [_LENGTH.pack(len(body)), body])

    @property
    def size(self) -> int:
        return self._file.size

    def read_raw(self, offset: int) -> bytes:
        """The records from there on, or as much as one message should hold, for `append_raw`."""
        return os.pread(self._file.fd, min(self.size - offset, _RAW_BYTES_MAX), offset)

    def append_raw(self, records: bytes) -> None:
        os.write(self._file.fd, records)

    def read(self) -> Iterator[Record]:
        """The whole records written so far. A killed writer's last one may never be whole."""
        end = self._file.size
        while self.offset + _LENGTH.size <= end:
            (length,) = _LENGTH.unpack(os.pread(self._file.fd, _LENGTH.size, self.offset))
            start = self.offset + _LENGTH.size
            if start + length > end:
                break
            self.offset = start + length
            yield pickle.loads(os.pread(self._file.fd, length, start))

    def release(self, offset: int) -> None:
        """Free the memory of the records before `offset`."""
        end = offset - offset % mmap.PAGESIZE
        if end > self._released:
            with mmap.mmap(self._file.fd, end - self._released, offset=self._released) as old:
                old.madvise(mmap.MADV_REMOVE)
            self._released = end
