"""When a campaign calls on Redqueen."""

from collections.abc import Iterable
from functools import partial

from kafl_fuzzer_horus.inputs.format import Format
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


class FieldRunner:
    """Runs edits of the bytes that a format shows of a payload."""

    def __init__(self, payloads: Format, executor: Executor) -> None:
        self._format, self._executor = payloads, executor
        self.max_input = executor.max_input

    def show(self, payload: bytes) -> bytes:
        self._edited = partial(self._format.with_fields, payload)
        return self._format.fields(payload)

    def run_batch(self, inputs: Iterable[bytes], method: str) -> list[int]:
        return self._executor.run_batch(map(self._edited, inputs), method)

    def trace(self, data: bytes, method: str) -> Trace:
        return self._executor.trace(self._edited(data), method)


class Redqueen(Stage):
    name = "redqueen"
    switches = ("repair",)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._runner = FieldRunner(context.format, context.executor)
        self._solver = Solver(self._runner, context.random.getrandbits(64))
        self._checksums: dict[int, Checksums] = {}  # by entry

    def on_new(self, entry: CorpusEntry, payload: bytes) -> None:
        if self.context.backlog > _SKIM_ABOVE_BACKLOG:
            self._solver.skim(self._runner.show(payload))

    def on_first_visit(self, entry: CorpusEntry, payload: bytes) -> None:
        self.context.learn(self._solver.run(self._runner.show(payload)))

    def before_round(self, entry: CorpusEntry, payload: bytes, count: int) -> int:
        context = self.context
        if entry.rounds in _AGAIN_AT:
            self.on_first_visit(entry, payload)
        if "repair" in context.options.disabled:
            return count
        fields, earlier = self._runner.show(payload), self._checksums.get(entry.id)
        checksums = self._checksums[entry.id] = self._solver.checksums(fields, earlier)
        repairs = checksums and context.random.random() < _REPAIR_SHARE
        context.mutants.repair = partial(self._run_repaired, checksums) if repairs else None
        return count // _REPAIR_COST if repairs else count

    def _run_repaired(self, checksums: Checksums, mutant: bytes, method: str) -> int:
        fields = self._runner.show(mutant)
        return RepairingRunner(self._runner, checksums).repair(fields, method)[1].path
