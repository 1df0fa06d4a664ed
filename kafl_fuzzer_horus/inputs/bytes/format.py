"""Flat bytes, of which nothing is known beforehand."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import ClassVar

from kafl_fuzzer_horus.inputs.bytes.trim import shrink, trim
from kafl_fuzzer_horus.inputs.format import Format, Mutator, Predicate
from kafl_fuzzer_horus.inputs.havoc import Havoc
from kafl_fuzzer_horus.native import c_bytes, ffi, lib
from kafl_fuzzer_horus.vm.machine import Vm
from kafl_fuzzer_horus.vm.runner import Runner

GENERATED = 16

_TLV_RECORDS_MIN = 2


class Bytes(Format):
    name = "bytes"

    def __init__(self, vm: Vm, havoc: Havoc) -> None:
        super().__init__(vm, havoc)
        self._tlv = ffi.new("struct horus_tlv[2]")  # of a payload, and of its partner

    @classmethod
    def is_taken_by(cls, vm: Vm) -> bool:
        return True

    def generate(self, random: Random, size: int) -> Iterable[bytes]:
        sizes = [size, *(random.randint(1, size) for _ in range(GENERATED))]
        return [*map(random.randbytes, sizes), bytes(size)]

    def trim(self, runner: Runner, payload: bytes, path: int) -> bytes:
        return trim(runner, payload, path)

    def minimize(self, payload: bytes, holds: Predicate) -> Iterator[bytes]:
        return shrink(payload, holds)

    def _fill_havoc(self, payload: bytes, _: bytes, count: int) -> bool:
        return self._fill_splice(payload, b"", count)

    def _fill_splice(self, payload: bytes, partner: bytes, count: int) -> bool:
        payloads = c_bytes(payload), c_bytes(partner)
        lib.horus_havoc_fill(self.havoc.native, self.batch.native, *payloads, count)
        return True

    def _fill_tlv(self, payload: bytes, partner: bytes, count: int) -> bool:
        havoc, ours, theirs = self.havoc.native, self._tlv + 0, self._tlv + 1
        random = ffi.addressof(havoc, "random")
        lib.horus_tlv_find(ours, payload, min(len(payload), havoc.max_size), random)
        if ours.count < _TLV_RECORDS_MIN:
            return False
        lib.horus_tlv_find(theirs, partner, len(partner), random)
        lib.horus_tlv_fill(havoc, self.batch.native, ours, theirs, count)
        return True

    mutators: ClassVar[Sequence[Mutator]] = (
        Mutator("havoc", "afl_havoc", 3, _fill_havoc),
        Mutator("splice", "afl_splice", 1, _fill_splice),
        Mutator("tlv", "tlv", 3, _fill_tlv),
    )
