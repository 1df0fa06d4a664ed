"""Runs the batches that the C mutators fill."""

from kafl_fuzzer_horus.stages.redqueen.repairing import RepairingRunner
from kafl_fuzzer_horus.vm.executor import Executor
from redqueen import Checksums


class Mutants:
    def __init__(self, executor: Executor) -> None:
        self.executor = executor
        self.batch = executor.vm.batch
        # Those of the input being mutated. If it has any, each mutant is traced and repaired.
        self.checksums: Checksums | None = None
        self._repaired_paths: list[int] | None = None

    def run(self, method: str) -> None:
        self._repaired_paths = None
        if self.checksums:
            target = RepairingRunner(self.executor, self.checksums)
            self._repaired_paths = target.run_batch(list(self.batch), method)
        else:
            self.executor.run_filled(method)

    def paths(self) -> list[int]:
        return self.batch.paths() if self._repaired_paths is None else self._repaired_paths
