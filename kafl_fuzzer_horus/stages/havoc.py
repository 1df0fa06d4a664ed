"""Havoc and splicing: Python picks the inputs, and C makes and runs their mutants."""

from collections.abc import Iterable
from typing import Any

from kafl_fuzzer_horus.inputs.program.operations import Operations
from kafl_fuzzer_horus.native import c_bytes, ffi, lib
from kafl_fuzzer_horus.stages.mutants import Mutants

TOKENS_MAX = 1 << 16

_LEARNT_TOKENS_MAX = 1024
_EXTENSIONS = 2
_RECORDS_MIN = 2


class Havoc:
    def __init__(self, mutants: Mutants, seed: int, dictionary: Iterable[bytes] = ()) -> None:
        self._mutants = mutants
        self._tokens = ffi.new("struct horus_bytes[]", TOKENS_MAX + _LEARNT_TOKENS_MAX)
        self.native = ffi.new("struct horus_havoc *")
        self.native.random = seed % 2**64
        self.native.max_size = mutants.executor.max_input
        self.native.batch_bytes = mutants.batch.capacity
        self.native.tokens = self._tokens
        # Holds the bytes that `_tokens` points to, in the same order.
        self._known: dict[bytes, Any] = {}
        self._token_limit = TOKENS_MAX
        self._records = ffi.new("struct horus_tlv[2]")  # of an input, and of its partner
        self.learn(dictionary)
        self._token_limit = len(self._known) + _LEARNT_TOKENS_MAX

    def learn(self, tokens: Iterable[bytes]) -> list[bytes]:
        """Add to the dictionary, and return those that were added."""
        added = []
        for token in tokens:
            if token and token not in self._known and len(self._known) < self._token_limit:
                self._known[token] = piece = c_bytes(token)
                self._tokens[self.native.token_count] = piece
                self.native.token_count += 1
                added.append(token)
        return added

    def run(self, data: bytes, count: int, partner: bytes = b"") -> None:
        """Run up to one batch of mutants."""
        batch = self._mutants.batch.native
        lib.horus_havoc_fill(self.native, batch, c_bytes(data), c_bytes(partner), count)
        self._mutants.run("afl_splice" if partner else "afl_havoc")

    def run_records(self, data: bytes, count: int, partner: bytes) -> bool:
        """The same, with mutations of type-length-value records. False if `data` has too few."""
        ours, theirs = self._records + 0, self._records + 1
        random = ffi.addressof(self.native, "random")
        lib.horus_tlv_find(ours, data, min(len(data), self.native.max_size), random)
        if ours.count < _RECORDS_MIN:
            return False
        lib.horus_tlv_find(theirs, partner, len(partner), random)
        lib.horus_tlv_fill(self.native, self._mutants.batch.native, ours, theirs, count)
        self._mutants.run("tlv")
        return True

    def run_programs(self, operations: Operations, data: bytes, count: int, partner: bytes) -> None:
        """The same, with mutations of steps and their fields."""
        inputs = c_bytes(data), c_bytes(partner)
        lib.horus_program_fill(
            self.native, self._mutants.batch.native, operations.native, *inputs, count
        )
        self._mutants.run("structured")

    def extend_program(self, operations: Operations, data: bytes) -> None:
        """Try each operation after the program's last step."""
        count = _EXTENSIONS * operations.type_count
        batch = self._mutants.batch.native
        lib.horus_program_extend(self.native, batch, operations.native, c_bytes(data), count)
        self._mutants.executor.run_filled("structured_extend")
