"""When a campaign calls on Redqueen."""

from collections.abc import Iterable
from functools import partial

from kafl_fuzzer_horus.inputs.format import Format
from kafl_fuzzer_horus.stages.budget import Budget
from kafl_fuzzer_horus.stages.checksums.stage import Repair
from kafl_fuzzer_horus.stages.checksums.sums import Repairer
from kafl_fuzzer_horus.stages.entry import CorpusEntry
from kafl_fuzzer_horus.stages.redqueen.repairing import RepairingRunner
from kafl_fuzzer_horus.stages.redqueen.solver import Solver
from kafl_fuzzer_horus.stages.stage import Context, Stage
from kafl_fuzzer_horus.vm.executor import Executor
from kafl_fuzzer_horus.vm.runner import Trace
from redqueen import Checksums

# Colouring is random, so Redqueen may still solve an input that has resisted this many rounds.
_AGAIN_AT = {4**power for power in range(3, 16)}
_SKIM_ABOVE_BACKLOG = 64
# A field may only look like a checksum, and a repair costs several runs.
_REPAIR_SHARE, _REPAIR_COST = 0.5, 4
# A mutant that needed its repair would have been wasted without it, so it is charged less.
_NEEDED_CHARGE = 0.1
_GROWN_MAX = 1024  # A few traces of huge mutants would use up the budget.


class FieldRunner:
    """Runs edits of the bytes that a format shows of a payload."""

    def __init__(self, payloads: Format, executor: Executor) -> None:
        self._format, self._executor = payloads, executor
        self.max_input = executor.max_input

    def show(self, payload: bytes, repairer: Repairer | None = None) -> bytes:
        """With a `repairer`, the guest seems not to have those checksums."""
        self._payload, self._repairer = payload, repairer
        return self._format.fields(payload)

    def repairs(self, data: bytes, offset: int) -> bool:
        """Whether a change to that byte would be undone."""
        if not self._repairer:
            return False
        changed = data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]
        return self._edited(changed) == self._edited(data)

    def run_batch(self, inputs: Iterable[bytes], method: str) -> list[int]:
        return self._executor.run_batch(map(self._edited, inputs), method)

    def trace(self, data: bytes, method: str) -> Trace:
        return self._executor.trace(self._edited(data), method)

    def _edited(self, data: bytes) -> bytes:
        payload = self._format.with_fields(self._payload, data)
        return self._repairer.repair(payload) if self._repairer else payload


class Redqueen(Stage):
    name = "redqueen"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._runner = FieldRunner(context.format, context.executor)
        self._solver = Solver(self._runner, context.random.getrandbits(64), self._needs_traces)
        self._budget = Budget(context.executor)
        self._checksums: dict[int, Checksums] = {}  # by entry

    def on_new(self, entry: CorpusEntry, payload: bytes) -> None:
        if self.context.backlog > _SKIM_ABOVE_BACKLOG:
            self._solver.skim(self._show(payload))

    def on_first_visit(self, entry: CorpusEntry, payload: bytes) -> None:
        self.context.learn(self._solver.run(self._show(payload)))

    def before_round(self, entry: CorpusEntry, payload: bytes, count: int) -> int:
        context = self.context
        if entry.rounds in _AGAIN_AT:
            self.on_first_visit(entry, payload)
        context.mutants.run_traced = None
        if Repair.name in context.options.disabled or not self._budget.covers():
            return count
        fields, earlier = self._show(payload), self._checksums.get(entry.id)
        before = context.executor.cost
        checksums = self._checksums[entry.id] = self._solver.checksums(fields, earlier)
        if not checksums:
            self._budget.spend(context.executor.cost - before, has_paid=False)
        if not checksums or context.random.random() >= _REPAIR_SHARE:
            return count
        context.mutants.run_traced = partial(self._run_repaired, checksums, len(payload))
        return count // _REPAIR_COST

    def _show(self, payload: bytes) -> bytes:
        return self._runner.show(payload, self.context.mutants.repairer)

    def _needs_traces(self, data: bytes, offset: int) -> bool:
        is_enabled = Repair.name not in self.context.options.disabled
        return is_enabled and not self._runner.repairs(data, offset)

    def _run_repaired(self, checksums: Checksums, size: int, mutant: bytes, method: str) -> int:
        executor, fields = self.context.executor, self._show(mutant)
        if len(mutant) > size + _GROWN_MAX or not self._budget.covers():
            return self._runner.run_batch([fields], method)[0]
        cost, finds = executor.cost, executor.finds
        repaired, trace = RepairingRunner(self._runner, checksums).repair(fields, method)
        was_needed = repaired != fields
        cost = (executor.cost - cost) * (_NEEDED_CHARGE if was_needed else 1)
        self._budget.spend(cost, has_paid=was_needed and executor.finds > finds)
        return trace.path
