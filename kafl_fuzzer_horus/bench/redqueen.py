"""Redqueen's latency over Horus and over Nyx's text file. docs/speed.md gives the method."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from time import perf_counter
from typing import Protocol

from kafl_fuzzer_horus.bench.rows import Row, summarise
from kafl_fuzzer_horus.bench.workloads import Workload, one_core
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.stages.redqueen.solver import Solver
from kafl_fuzzer_horus.vm.executor import Executor, standalone_executor
from kafl_fuzzer_horus.vm.machine import Vm
from kafl_fuzzer_horus.vm.runner import Runner, Trace
from redqueen import Log

MEASURES = ("retrieval", "traced_run", "stage", "payload")

_PAYLOAD_REPEATS = 200  # one delivery is too short to time
_WARM_UP_VISITS = 3
_TEXT_OPERAND_BYTES = 64
# Twenty visits by the baseline must fit in half a minute. Each of these is one whole budget.
_VISIT_RECORDS = 150_000
_VISIT_GUEST_SECONDS = 0.08
_WARM_UP_BUDGET = 4


@dataclass(frozen=True)
class Latencies:
    rows: list[Row]
    tracing_cost: float  # Horus's traced run and retrieval, over its plain run


class Baseline(Protocol):
    """Another fuzzer's Redqueen, to be timed on the text file in the place of ours."""

    def __init__(self, executor: Executor) -> None: ...

    def retrieve(self, data: bytes) -> None: ...

    def run_stage(self, data: bytes) -> None: ...


class _Spent(Exception):
    pass


class _Switch:
    """Lets a stage warm up on one VM and be timed on another, and cuts a long visit short."""

    def __init__(self, runner: Runner, runtime: float, records: int) -> None:
        self.runner = runner
        self.max_input = runner.max_input
        self._runtime = runtime
        self._trace_cost = records / _VISIT_RECORDS + runtime / _VISIT_GUEST_SECONDS
        self._left = 0.0

    def visit(self, stage: Solver, data: bytes, budget: float) -> None:
        self._left = budget
        with suppress(_Spent):
            stage.run(data)

    def run_batch(self, inputs: Iterable[bytes], method: str) -> list[int]:
        inputs = list(inputs)
        self._spend(len(inputs) * self._runtime / _VISIT_GUEST_SECONDS)
        return self.runner.run_batch(inputs, method)

    def trace(self, data: bytes, method: str) -> Trace:
        self._spend(self._trace_cost)
        return self.runner.trace(data, method)

    def _spend(self, share: float) -> None:
        if (left := self._left - share) < 0:
            raise _Spent
        self._left = left


class _Side:
    """One transport, and the seconds that each measure took in each round."""

    def __init__(
        self, vm: Vm, data: bytes, budget: float, baseline: type[Baseline] | None = None
    ) -> None:
        self._vm = vm
        self._data = data
        self._budget = budget
        self.executor = standalone_executor(vm, data)
        runtime, self.operands = vm.runtime, self._read_operands()
        self._switch = _Switch(self.executor, runtime, len(self.operands))
        self._stage = Solver(self._switch, seed=0)
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self._retrieve: Callable[[], object] = vm.transport.comparisons
        self._run_stage: Callable[[bytes], object] = partial(
            self._switch.visit, self._stage, budget=budget
        )
        if baseline:
            theirs = baseline(self.executor)
            self._retrieve, self._run_stage = lambda: theirs.retrieve(data), theirs.run_stage

    def _read_operands(self) -> list[tuple[int, int | bytes, int | bytes]]:
        """As much of each comparison as the text format can hold."""
        self._vm.run(self._data, traced=True)
        comparisons = self._vm.transport.comparisons()
        if comparisons.dropped:
            raise HorusError(
                f"the guest's buffer had no room for {comparisons.dropped} comparisons"
            )
        return [
            (each.site, _as_in_text(each.left), _as_in_text(each.right))
            for each in Log(comparisons.records)
        ]

    def time_runs(self) -> None:
        vm, data = self._vm, self._data
        # Each timed run follows one of its kind: it pays for no switch of VM or of translation.
        vm.run(data)
        self._time("plain_run", lambda: vm.run(data))
        vm.run(data, traced=True)
        run = self._time("run_alone", lambda: vm.run(data, traced=True))
        self.seconds["traced_run"].append(run + self._time("retrieval", self._retrieve))
        self._time("payload", lambda: vm.write_input(data), _PAYLOAD_REPEATS)

    def warm_up_stage(self, fast: Runner) -> None:
        """A worker's first visits explore far more than the many later ones."""
        self._switch.runner = fast
        for _ in range(_WARM_UP_VISITS):
            self._switch.visit(self._stage, self._data, _WARM_UP_BUDGET * self._budget)
        self._switch.runner = self.executor

    def time_stage(self) -> None:
        self._time("stage", lambda: self._run_stage(self._data))

    def _time(self, measure: str, action: Callable[[], object], repeats: int = 1) -> float:
        start = perf_counter()
        for _ in range(repeats):
            action()
        seconds = (perf_counter() - start) / repeats
        self.seconds[measure].append(seconds)
        return seconds


def measure(workload: Workload, rounds: int, baseline: type[Baseline] | None = None) -> Latencies:
    with (
        one_core(),
        Vm(replace(workload.vm, horus=False)) as text_vm,
        Vm(replace(workload.vm, horus=True)) as horus_vm,
    ):
        budget = float("inf") if baseline else 1  # Another fuzzer's stage cannot be cut alike.
        text = _Side(text_vm, workload.data, budget, baseline)
        horus = _Side(horus_vm, workload.data, budget)
        sides = text, horus
        operands = horus.operands
        if not operands or operands != text.operands:
            raise HorusError(f"the transports did not give the same operands on {workload.name}")
        actions = [_Side.time_runs, _Side.time_stage] if workload.with_stage else [_Side.time_runs]
        for side in sides:
            if workload.with_stage:
                side.warm_up_stage(horus.executor)
            for action in actions:
                action(side)
            side.seconds.clear()  # that round warmed up
        for action in actions:
            for number in range(rounds):
                for side in sides[:: -1 if number % 2 else 1]:
                    action(side)
    rows = [
        summarise(workload.name, name, len(operands), text.seconds[name], horus.seconds[name])
        for name in MEASURES
        if name in horus.seconds
    ]
    return Latencies(rows, median(horus.seconds["traced_run"]) / median(horus.seconds["plain_run"]))


def _as_in_text(operand: int | bytes) -> int | bytes:
    if isinstance(operand, int):
        return operand
    return operand[:_TEXT_OPERAND_BYTES].ljust(_TEXT_OPERAND_BYTES, b"\0")
