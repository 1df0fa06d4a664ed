"""Checksums with a known algorithm and range, which C repairs without a run."""

from collections.abc import Iterable
from random import Random
from typing import Any, NamedTuple, Self

from kafl_fuzzer_horus.native import c_bytes, ffi, lib
from kafl_fuzzer_horus.vm.batch import Batch

_REMEMBERED = 128


class Sum(NamedTuple):
    """As a struct horus_sum."""

    algorithm: int
    start: int
    end: int
    # Where a repair may write. Nothing shows which word of a balanced sum is meant for that.
    fields: tuple[int, ...]
    big_endian: bool

    @classmethod
    def from_native(cls, native: Any) -> Self:
        return cls(native.algorithm, native.start, native.end, (native.field,), native.big_endian)

    @property
    def width(self) -> int:
        return int(lib.horus_sum_algorithms[self.algorithm].width)

    @property
    def is_balanced(self) -> bool:
        return bool(lib.horus_sum_is_balanced(self.algorithm))

    def at(self, *fields: int) -> Self:
        return self._replace(fields=fields)

    def covers(self, offset: int, size: int = 1) -> bool:
        """Any of those bytes."""
        return self.start - size < offset < self.end

    def store(self, native: Any, model: bytes) -> None:
        """With its first field. `model` must outlive `native`."""
        place = self.start, self.end, self.fields[0]
        native[0] = (self.algorithm, *place, self.big_endian, c_bytes(model))
        lib.horus_sum_prepare(native)


class Repairer:
    """Makes the sums that hold in `model` hold in its mutants. Each sum keeps to one field."""

    def __init__(self, model: bytes, sums: Iterable[Sum], random: Random) -> None:
        self._model = model
        self._chance = random.getrandbits(64)
        sums = list(sums)
        self.sums = _inner_first([_with_one_field(each, sums, random) for each in sums])
        self._native = ffi.new("struct horus_sum[]", len(sums))
        for index, each in enumerate(self.sums):
            each.store(self._native + index, model)

    def repair(self, mutant: bytes) -> bytes:
        data = ffi.new("uint8_t[]", mutant)
        lib.horus_sums_repair(self._native, len(self.sums), self._chance, data, len(mutant))
        return bytes(ffi.buffer(data, len(mutant)))

    def repair_batch(self, batch: Batch) -> None:
        lib.horus_sums_repair_batch(self._native, len(self.sums), self._chance, batch.native)


class KnownSums:
    """The latest that were seen. An input's relatives have its sums, in about the same places."""

    def __init__(self) -> None:
        self._native = ffi.new("struct horus_sum[]", _REMEMBERED)
        self._found = ffi.new("struct horus_sum[]", _REMEMBERED)
        self._models: dict[Sum, tuple[int, bytes]] = {}  # with their indexes, the stalest first

    def add(self, model: bytes, sums: Iterable[Sum]) -> None:
        for each in sums:
            key = each.at() if each.is_balanced else each
            if key in self._models or len(self._models) == _REMEMBERED:
                index, _ = self._models.pop(
                    key if key in self._models else next(iter(self._models))
                )
            else:
                index = len(self._models)
            self._models[key] = index, model
            each.store(self._native + index, model)

    def holding(self, data: bytes) -> list[Sum]:
        count = lib.horus_sums_holding(self._native, len(self._models), c_bytes(data), self._found)
        distinct: dict[tuple[bool, int], Sum] = {}
        for each in map(Sum.from_native, self._found[0:count]):
            place = each.start if each.is_balanced else each.fields[0]
            distinct.setdefault((each.is_balanced, place), each)
        return list(distinct.values())


def _with_one_field(chosen: Sum, sums: list[Sum], random: Random) -> Sum:
    """If possible, one whose repair breaks no other sum."""
    if len(chosen.fields) == 1:
        return chosen
    taken = [(each.start, each.end) for each in sums if each is not chosen]
    taken += [(at, at + each.width) for each in sums if not each.is_balanced for at in each.fields]
    free = [at for at in chosen.fields if not any(a - chosen.width < at < b for a, b in taken)]
    return chosen.at(random.choice(free or chosen.fields))


def _inner_first(sums: list[Sum]) -> list[Sum]:
    """A sum that covers another's field must be repaired after it."""
    ordered = []
    while sums:
        covered = [
            sum(each.covers(other.fields[0], other.width) for other in sums if other is not each)
            for each in sums
        ]
        ordered.append(sums.pop(covered.index(min(covered))))
    return ordered
