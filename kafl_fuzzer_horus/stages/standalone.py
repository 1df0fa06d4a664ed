"""Runs stages outside a campaign."""

import sys

from kafl_fuzzer_horus.vm.executor import Executor, Outcome
from kafl_fuzzer_horus.vm.machine import Vm


class _Unobserved:
    def found(self, outcome: Outcome) -> None:
        pass

    def execs_left(self) -> int:
        return sys.maxsize


def standalone_executor(vm: Vm, data: bytes) -> Executor:
    """It saves nothing, and has the limits that a campaign would give mutants of `data`."""
    executor = Executor(vm, _Unobserved())
    executor.expect_cost(None)
    if executor.run(data, "import"):
        executor.expect_cost(vm.cost)
    return executor
