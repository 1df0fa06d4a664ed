"""Runs the batches that the C mutators fill."""

from collections.abc import Callable

from kafl_fuzzer_horus.stages.checksums.sums import Repairer
from kafl_fuzzer_horus.vm.executor import Executor


class Mutants:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self.batch = executor.vm.batch
        self.repairer: Repairer | None = None  # for the current entry's known checksums
        # If set, it is given each mutant and its method, runs it, and returns its path.
        self.run_traced: Callable[[bytes, str], int] | None = None
        self._repaired_paths: list[int] | None = None

    def run(self, method: str) -> None:
        self._repaired_paths = None
        if self.run_traced:
            self._repaired_paths = [self.run_traced(mutant, method) for mutant in list(self.batch)]
        else:
            if self.repairer:
                self.repairer.repair_batch(self.batch)
            self._executor.run_filled(method)

    def paths(self) -> list[int]:
        return self.batch.paths() if self._repaired_paths is None else self._repaired_paths
