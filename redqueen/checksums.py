"""Fields that must equal a value which the target computes from the input."""

from collections.abc import Iterable
from typing import NamedTuple

from redqueen._native import ffi, lib
from redqueen.analysis import Sample

REPAIR_ROUNDS: int = lib.RQ_REPAIR_ROUNDS
_SUSPECTS_MAX = 256


class Checksum(NamedTuple):
    site: int
    offset: int  # where the field was when it was found
    offset_from_end: int
    size: int
    side: int  # the operand that is the field
    big_endian: bool


class Checksums:
    def __init__(self, checksums: Iterable[Checksum] = ()) -> None:
        self.members = tuple(checksums)
        self.native = ffi.new("struct rq_checksum[]", [each._asdict() for each in self.members])

    def __len__(self) -> int:
        return len(self.members)

    def repair(self, data: bytes, records: bytes | memoryview) -> bytes | None:
        """`data` with the fields that failed in its trace corrected, or None if none did.

        Correcting one may break another that covers it, so trace the result and repeat.
        """
        if not self.members:
            return None
        repaired = bytearray(data)
        with ffi.from_buffer("uint8_t[]", records) as log:
            target = ffi.from_buffer("uint8_t[]", repaired)
            changed = lib.rq_repair(self.native, len(self), log, len(log), target, len(data))
        return bytes(repaired) if changed else None


def checksum_suspects(sample: Sample) -> list[Checksum]:
    """Fields that equal a variable they were compared with, widest first. `side` is unknown."""
    found = ffi.new("struct rq_checksum[]", _SUSPECTS_MAX)
    data = sample.data
    count = lib.rq_checksum_suspects(sample.log.native, data, len(data), found, len(found))
    return [
        Checksum(*(getattr(each, name) for name in Checksum._fields)) for each in found[0:count]
    ]
