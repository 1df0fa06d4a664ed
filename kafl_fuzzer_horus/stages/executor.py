"""Runs inputs on a VM for the stages, and reports each one that is worth keeping."""

import time
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from kafl_fuzzer_horus.stages.target import Trace
from kafl_fuzzer_horus.vm.coverage import Edges, Novelty, SeenMap
from kafl_fuzzer_horus.vm.machine import Result, Vm, VmAborted, VmLost

# Of all time, the share for reruns of familiar timeouts: one for those that are silent, and one
# for those that print and then hang. Neither pays for the reports of known bugs.
_RERUN_SHARE = 0.05
_RUNTIME_FACTOR = 1.2
# With --funky, as in kAFL: of this many further runs, so many must take the same path.
_FUNKY_RUNS, _FUNKY_REPEATS = 8, 6


class Outcome(NamedTuple):
    data: bytes
    result: Result
    edges: Edges
    path: int
    runtime: float  # guest time
    message: bytes  # given with the crash
    output: bytes  # printed by a run that did not end normally
    method: str


class Observer(Protocol):
    def found(self, outcome: Outcome) -> None:
        """Gets each crash and timeout, and each other input with new coverage."""

    def is_new_timeout(self, edges: Edges) -> bool: ...

    def allowance(self) -> int:
        """How many more inputs may run. Raises to end the campaign."""


class Executor:
    """The `Target` of all stages. A lost VM is replaced without their noticing."""

    def __init__(
        self, vm: Vm, observer: Observer, soft_timeout: float = 0.001, outlives_aborts: bool = False
    ) -> None:
        self.vm = vm
        self.max_input = vm.config.max_input
        self.restarts = self.timeouts = self.traced = self.dropped = self.capped = 0
        self._observer = observer
        self._soft_timeout = soft_timeout
        self._outlives_aborts = outlives_aborts
        self._finished = 0
        self._in_batch = False
        self._slow = SeenMap(bytearray(vm.config.bitmap_size))
        self._created = time.monotonic()
        self._rerun_seconds = {False: 0.0, True: 0.0}  # by whether the run had printed

    @property
    def execs(self) -> int:
        return self._finished + (self.vm.batch.done if self._in_batch else 0)

    def expect_runtime(self, seconds: float | None) -> None:
        """Set the timeout for mutants of an input that ran this long; None lifts it to the cap."""
        cap = self.vm.config.wall_timeout
        soft = cap if seconds is None else self._soft_timeout + _RUNTIME_FACTOR * seconds
        self.vm.timeout = min(soft, cap)

    def run(self, data: bytes, method: str, *, traced: bool = False) -> int:
        """Returns the path."""
        self._observer.allowance()
        result = self._run_alone(data, method, traced)
        return 0 if result is None else self._judge(data, result, method, traced)

    def trace(self, data: bytes, method: str) -> Trace:
        restarts = self.restarts
        if self.vm.config.qemu_nyx:
            # With PT, a plain run finds the comparison sites, and only it gives coverage.
            if not (path := self.run(data, method)):
                return Trace(0, memoryview(b""), 0, 0)
            path = path if self._run_traced(data, method) else 0
        else:
            path = self.run(data, method, traced=True)
        if not path and self.restarts != restarts:
            return Trace(0, memoryview(b""), 0, 0)
        records, dropped, capped = self.vm.transport.comparisons()
        self.traced += 1
        self.dropped += dropped
        self.capped += capped
        return Trace(path, records, dropped, capped)

    def _run_traced(self, data: bytes, method: str) -> bool:
        """Unjudged, and with the timeout lifted: logging takes wall-clock time."""
        timeout = self.vm.timeout
        self.expect_runtime(None)
        try:
            return self._run_alone(data, method, traced=True) is not None
        finally:
            self.vm.timeout = timeout

    def run_batch(self, inputs: Iterable[bytes], method: str) -> list[int]:
        paths: list[int] = []
        remaining, batch = iter(inputs), self.vm.batch
        while count := batch.fill(remaining):
            self.run_filled(method)
            if batch.done < count:
                self._observer.allowance()  # is used up, so this raises
            paths += batch.paths()
        return paths

    def run_filled(self, method: str) -> None:
        """Run what is in the VM's batch."""
        batch = self.vm.batch
        native = batch.native
        native.count = min(native.count, self._observer.allowance())
        self._in_batch = True
        try:
            while native.next < native.count:
                try:
                    result = self.vm.run_batch()
                except VmAborted as error:
                    native.next += 1
                    self._note_abort(batch[native.next - 1], method, error)
                    continue
                except VmLost:
                    self._replace_vm()
                    if native.next < native.count:
                        native.next += 1
                        self._finished -= 1
                        native.inputs[native.next - 1].path = self.run(
                            batch[native.next - 1], method
                        )
                    continue
                if result is not None:
                    last = native.next - 1
                    native.inputs[last].path = self._judge(batch[last], result, method, False)
        finally:
            self._finished += native.next
            self._in_batch = False

    def _replace_vm(self) -> None:
        self.restarts += 1
        self.vm.start()

    def _run_alone(self, data: bytes, method: str, traced: bool) -> Result | None:
        """None if `data` takes down QEMU itself, twice: that is a finding too."""
        self._finished += 1
        for _ in range(2):
            try:
                return self.vm.run(data, traced=traced)
            except VmAborted as error:
                self._note_abort(data, method, error)
                return None
            except VmLost as error:
                loss = self._loss(data, method, error)
                self._replace_vm()
        self._observer.found(loss)
        return None

    def _loss(self, data: bytes, method: str, error: Exception) -> Outcome:
        cause, output = str(error).encode(), self.vm.output.text()
        return Outcome(data, Result.CRASH, Edges(b""), 0, 0, cause, output, method)

    def _note_abort(self, data: bytes, method: str, error: VmAborted) -> None:
        self._observer.found(self._loss(data, method, error))
        if not self._outlives_aborts:
            raise error
        self._replace_vm()

    def _judge(
        self, data: bytes, result: Result, method: str, traced: bool, confirming: bool = False
    ) -> int:
        """Deal with the run that has just ended, and return its path."""
        vm = self.vm
        if result is Result.TIMEOUT and vm.timeout < vm.config.wall_timeout:
            self.timeouts += 1
            has_printed = bool(vm.output.text())
            if not self._deserves_rerun(has_printed):
                return 0
            return self._rerun_at_cap(data, method, traced, has_printed)
        if result is Result.TIMEOUT and vm.runtime < vm.timeout and not confirming:
            # The wall clock ended it, which logging or a host that stood still can also cause.
            again = self._run_alone(data, method, traced=False)
            return 0 if again is None else self._judge(data, again, method, False, confirming=True)
        novelty, path = vm.novelty()
        regular = result.kind == "regular"
        if regular and not novelty:
            return path
        if not regular and not vm.output.is_exact and vm.config.reload == 1:
            return self.run(data, method)
        edges = vm.coverage.edges()
        if regular:
            if vm.config.qemu_nyx and not self._repeats(data, method, path):
                return path
            vm.seen.merge(edges)
        output = b"" if regular else vm.output.text()
        self._observer.found(
            Outcome(data, result, edges, path, vm.runtime, vm.message, output, method)
        )
        return path if regular else 0

    def _repeats(self, data: bytes, method: str, path: int) -> bool:
        """On real hardware, new coverage may be an interrupt's and not the input's."""
        vm = self.vm
        runs, wanted = (_FUNKY_RUNS, _FUNKY_REPEATS) if vm.config.funky else (1, 1)
        while 0 < wanted <= runs:
            runs -= 1
            result = self._run_alone(data, method, traced=False)
            if result in (Result.CRASH, Result.SANITIZER):
                self._judge(data, result, method, traced=False)
            elif result in (Result.SUCCESS, Result.STARVED) and vm.novelty()[1] == path:
                wanted -= 1
        return not wanted

    def _deserves_rerun(self, has_printed: bool) -> bool:
        """A soft timeout may be a slow input, a hang, or a crash whose report takes long."""
        edges = self.vm.coverage.edges()
        # Hit counts say nothing here: they depend on where the run was cut off.
        unfamiliar = self._slow.merge(edges) == Novelty.EDGE or has_printed
        if unfamiliar and self._observer.is_new_timeout(edges):
            return True
        return self._rerun_seconds[has_printed] < _RERUN_SHARE * (time.monotonic() - self._created)

    def _rerun_at_cap(self, data: bytes, method: str, traced: bool, has_printed: bool) -> int:
        timeout, started = self.vm.timeout, time.monotonic()
        self.expect_runtime(None)
        try:
            return self.run(data, method, traced=traced)
        finally:
            self.vm.timeout = timeout
            if not has_printed or self.vm.result is Result.TIMEOUT:
                self._rerun_seconds[has_printed] += time.monotonic() - started
