"""Runs inputs with their checksums repaired."""

from collections.abc import Iterable
from typing import NamedTuple

from kafl_fuzzer_horus.stages.target import Target, Trace
from redqueen import REPAIR_ROUNDS, Checksums, Log, Sample


class Run(NamedTuple):
    data: bytes  # as repaired
    path: int
    log: Log

    @property
    def sample(self) -> Sample:
        return Sample(self.data, self.log)


class RepairingTarget:
    def __init__(self, target: Target, checksums: Checksums) -> None:
        self.max_input = target.max_input
        self._target = target
        self._checksums = checksums

    def trace(self, data: bytes, method: str) -> Run:
        data, trace = self.repair(data, method)
        return Run(data, trace.path, Log(trace.records))

    def run_batch(self, inputs: Iterable[bytes], method: str) -> list[int]:
        if self._checksums:
            return [self.repair(data, method)[1].path for data in inputs]
        return self._target.run_batch(inputs, method)

    def repair(self, data: bytes, method: str) -> tuple[bytes, Trace]:
        """The repaired input, and its trace."""
        trace = self._target.trace(data, method)
        for _ in range(REPAIR_ROUNDS):
            repaired = self._checksums.repair(data, trace.records)
            if repaired is None:
                break
            data, trace = repaired, self._target.trace(repaired, method)
        return data, trace
