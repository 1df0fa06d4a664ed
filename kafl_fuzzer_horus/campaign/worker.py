"""A worker: one VM, and the loop that picks an input and a stage for it."""

import time
from collections.abc import Iterator
from random import Random

from kafl_fuzzer_horus.campaign.corpus import Corpus, CorpusEntry
from kafl_fuzzer_horus.campaign.messages import Imported, Tokens
from kafl_fuzzer_horus.campaign.schedule import Schedule
from kafl_fuzzer_horus.campaign.settings import Settings
from kafl_fuzzer_horus.campaign.uplink import Uplink
from kafl_fuzzer_horus.inputs.bytes.trim import trim
from kafl_fuzzer_horus.inputs.program.operations import Operations
from kafl_fuzzer_horus.stages.deterministic import walk
from kafl_fuzzer_horus.stages.grimoire import Grimoire
from kafl_fuzzer_horus.stages.havoc import Havoc
from kafl_fuzzer_horus.stages.mutants import Mutants
from kafl_fuzzer_horus.stages.redqueen.solver import Solver
from kafl_fuzzer_horus.vm.executor import Executor
from kafl_fuzzer_horus.workdir.records import DETERMINISTIC, FINAL, Advanced
from redqueen import Checksums

# A round of havoc costs about this much, so slow inputs get fewer mutants.
_ROUND_SECONDS = 0.01
_MUTANTS_MIN = 8
_COST_MIN = 1e-6
_SPLICE_SHARE = 0.25
_WALK_SHARE = 0.15
_GRIMOIRE_SHARE = 0.4
_TLV_SHARE = 0.4
_REPAIR_SHARE = 0.5
_REPAIR_COST = 4
_TRACED_RUN_COST = 6  # with its analysis, in plain runs
_STRUCTURED_SHARE = 0.9
# Colouring is random, so Redqueen may still solve an input that has resisted this many rounds.
_REDQUEEN_AGAIN_AT = {4**power for power in range(3, 16)}
_BACKLOG = 64
_KICKSTART_INPUTS = 16
_IDLE_SECONDS = 0.005


class Worker:
    def __init__(
        self, settings: Settings, corpus: Corpus, uplink: Uplink, executor: Executor, random: Random
    ) -> None:
        self._settings = settings
        self._corpus = corpus
        self._uplink = uplink
        self._executor = executor
        self._random = random
        self._schedule = Schedule(corpus, random, uplink.worker, lambda: executor.vm.total_cost)
        self._mutants = Mutants(executor)
        self._havoc = Havoc(self._mutants, random.getrandbits(64), settings.dictionary)
        self._havoc.learn(corpus.tokens)
        self._grimoire = Grimoire(self._mutants, self._havoc) if settings.grimoire else None
        self._operations = Operations.of(executor.vm) if settings.structured else None
        self._walks: dict[int, Iterator[None]] = {}  # by entry
        self._redqueen = Solver(executor, random.getrandbits(64))
        self._checksums: dict[int, Checksums] = {}  # by entry
        # The work that havoc is owed: it gets as much as the one-off stages.
        self._havoc_credit = 0
        self._skimmed = len(corpus.entries)

    def step(self) -> None:
        for record in self._uplink.news():
            if isinstance(record, Tokens):
                self._havoc.learn(record.tokens)
        before = self._work
        if (number := self._schedule.next_import()) is not None:
            self._import(number)
        elif not self._corpus.entries:
            self._kickstart()
        elif self._skimmed < len(self._corpus.entries):
            self._skim()
        elif self._havoc_credit <= 0 and (entry := self._schedule.next_pending()):
            with self._schedule.charging(entry):
                self._first_visit(entry)
            self._havoc_credit = self._work - before
        else:
            self._take_turn(self._schedule.next_for_havoc())
            self._havoc_credit -= self._work - before

    @property
    def _work(self) -> int:
        """Stands in for time, but is the same on every machine."""
        return self._executor.execs + _TRACED_RUN_COST * self._executor.traced

    def _begin(self, stage: str, entry: CorpusEntry | None) -> None:
        self._uplink.stage, self._uplink.entry = stage, entry.id if entry else 0
        self._executor.expect_cost(entry.cost if entry else None, bool(entry and entry.waits_long))

    def _import(self, number: int) -> None:
        self._begin("import", None)
        self._executor.run(self._corpus.imports[number], "import", keeps=True)
        self._uplink.share(Imported(number))

    def _kickstart(self) -> None:
        """With no usable seed, start from made-up inputs."""
        self._begin("kickstart", None)
        size = min(self._settings.kickstart, self._executor.max_input)
        if self._corpus.imports or self._uplink.has_found_coverage or not size:
            self._uplink.execs_left()
            time.sleep(_IDLE_SECONDS)
            return
        if self._operations:
            self._havoc.run_programs(self._operations, b"", _KICKSTART_INPUTS, b"")
            return
        sizes = [size, *(self._random.randint(1, size) for _ in range(_KICKSTART_INPUTS))]
        for data in [*map(self._random.randbytes, sizes), bytes(size)]:
            self._executor.run(data, "kickstart")
            if self._uplink.has_found_coverage:
                break

    def _skim(self) -> None:
        """What is cheap comes at once: on a large target the first visit is minutes away."""
        entry = self._corpus.entries[self._skimmed]
        self._skimmed += 1
        schedule = self._schedule
        is_due = entry.has_new_edge and schedule.is_mine(entry.id)
        if is_due and schedule.affords(entry, _MUTANTS_MIN):
            with schedule.charging(entry):
                self._skim_entry(entry)

    def _skim_entry(self, entry: CorpusEntry) -> None:
        if self._settings.redqueen and len(self._corpus.pending) > _BACKLOG:
            self._begin("redqueen", entry)
            self._redqueen.skim(entry.data)
        if self._operations:
            self._begin("structured", entry)
            self._havoc.extend_program(self._operations, entry.data)

    def _first_visit(self, entry: CorpusEntry) -> None:
        self._begin("initial", entry)
        data = entry.data if entry.starved else trim(self._executor, entry.data, entry.path)
        self._solve(entry, data)
        state = DETERMINISTIC if self._settings.deterministic else FINAL
        self._uplink.share(Advanced(entry.id, state, data if data != entry.data else None))

    def _solve(self, entry: CorpusEntry, data: bytes) -> None:
        if self._settings.redqueen:
            self._begin("redqueen", entry)
            if tokens := self._havoc.learn(self._redqueen.run(data)):
                self._uplink.share(Tokens(tokens))

    def _take_turn(self, entry: CorpusEntry) -> None:
        schedule, before = self._schedule, self._executor.vm.total_cost
        if schedule.affords(entry, _MUTANTS_MIN):
            with schedule.charging(entry):
                self._havoc_round(entry)
        entry.effort += max((self._executor.vm.total_cost - before) / _ROUND_SECONDS, 1)

    def _havoc_round(self, entry: CorpusEntry) -> None:
        entry.rounds += 1
        if entry.rounds in _REDQUEEN_AGAIN_AT:
            self._solve(entry, entry.data)
        self._begin("havoc", entry)
        count = int(_ROUND_SECONDS / max(entry.cost, _COST_MIN))
        if self._settings.redqueen:
            checksums = self._redqueen.checksums(entry.data, self._checksums.get(entry.id))
            self._checksums[entry.id] = checksums
            # A field may only look like a checksum, and a repair costs several runs.
            repairs = checksums and self._random.random() < _REPAIR_SHARE
            self._mutants.checksums = checksums if repairs else None
            count //= _REPAIR_COST if repairs else 1
        count = max(count, _MUTANTS_MIN)
        if self._operations and self._random.random() < _STRUCTURED_SHARE:
            self._begin("structured", entry)
            donor = self._schedule.partner().data
            self._havoc.run_programs(self._operations, entry.data, count, donor)
            return
        if self._random.random() < _WALK_SHARE and self._walk_on(entry, count):
            return
        if self._grimoire and self._random.random() < _GRIMOIRE_SHARE:
            self._begin("grimoire", entry)
            self._grimoire.run(entry.id, entry.data, entry.own_edges, count)
            return
        if self._random.random() < _TLV_SHARE and self._havoc.run_records(
            entry.data, count, self._schedule.partner().data
        ):
            return
        partner = self._schedule.partner() if self._random.random() < _SPLICE_SHARE else entry
        self._havoc.run(entry.data, count, b"" if partner is entry else partner.data)

    def _walk_on(self, entry: CorpusEntry, count: int) -> bool:
        """The deterministic stage is long, so it gets a batch at a time. False if it is not due."""
        options = self._settings.deterministic
        if not (options and entry.state == DETERMINISTIC and self._schedule.is_mine(entry.id)):
            return False
        self._begin("deterministic", entry)
        if entry.id not in self._walks:
            self._walks[entry.id] = walk(self._mutants, entry.data, entry.path, options, count)
        if next(self._walks[entry.id], FINAL) == FINAL:
            del self._walks[entry.id]
            self._uplink.share(Advanced(entry.id, FINAL))
        return True
