"""Runs the batches that the C mutators fill."""

from collections.abc import Callable

from kafl_fuzzer_horus.vm.executor import Executor


class Mutants:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self.batch = executor.vm.batch
        # If set, it is given each mutant and its method, runs it, and returns its path.
        self.repair: Callable[[bytes, str], int] | None = None
        self._repaired_paths: list[int] | None = None

    def run(self, method: str) -> None:
        self._repaired_paths = None
        if self.repair:
            self._repaired_paths = [self.repair(mutant, method) for mutant in list(self.batch)]
        else:
            self._executor.run_filled(method)

    def paths(self) -> list[int]:
        return self.batch.paths() if self._repaired_paths is None else self._repaired_paths
