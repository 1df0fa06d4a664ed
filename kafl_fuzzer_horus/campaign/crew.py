"""A campaign's worker processes: starting, watching, replacing and stopping them."""

import time
from collections.abc import Iterator
from contextlib import ExitStack

from kafl_fuzzer_horus.campaign.corpus import Corpus
from kafl_fuzzer_horus.campaign.cpus import claim_cpus
from kafl_fuzzer_horus.campaign.log import Log
from kafl_fuzzer_horus.campaign.records import Counters, Heartbeat, Report, Shared, Started
from kafl_fuzzer_horus.campaign.settings import Settings
from kafl_fuzzer_horus.campaign.status import WorkerStatus
from kafl_fuzzer_horus.campaign.worker_process import WorkerProcess
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.vm.files import Snapshot

_SILENT_SECONDS = 15
_RATE_SECONDS = 1.0
_EARLY_DEATHS_MAX = 5


class Crew:
    def __init__(self, settings: Settings, corpus: Corpus, shared: Log[Shared]) -> None:
        self._settings = settings
        self._corpus = corpus
        self._shared = shared
        self._snapshot = Snapshot()
        self._cpus: list[int] = []
        self._workers: dict[int, WorkerProcess] = {}
        # By worker number: the counts of processes that have been replaced.
        self._retired = [Counters() for _ in range(settings.workers)]
        self._rates = [0] * settings.workers
        self._rated = time.monotonic(), [0] * settings.workers
        self._early_deaths = 0
        self._first_run: float | None = None
        self._stopped: float | None = None

    @property
    def has_started(self) -> bool:
        return self._first_run is not None

    @property
    def seconds(self) -> float:
        """Since the first execution."""
        return (
            0 if self._first_run is None else (self._stopped or time.monotonic()) - self._first_run
        )

    @property
    def counters(self) -> Counters:
        return sum(map(self._counters_of, range(self._settings.workers)), Counters())

    @property
    def is_done(self) -> bool:
        limit = self._settings.abort_seconds
        if limit is not None and self.has_started and self.seconds >= limit:
            return True
        return self._settings.abort_execs is not None and not any(
            map(self._execs_left, range(self._settings.workers))
        )

    def begin(self, cleanup: ExitStack) -> None:
        """One worker boots. The others start from its snapshot."""
        self._cpus = claim_cpus(self._settings.workers, self._settings.cpu_offset, cleanup)
        self._spawn(0)

    def reports(self) -> Iterator[tuple[int, Report]]:
        for worker in self._workers.values():
            # Noted first, so that a worker is replaced only once all its reports are in.
            worker.has_ended = worker.exit_status is not None
            for report in worker.reports.read():
                worker.last_heard = time.monotonic()
                if isinstance(report, Heartbeat):
                    worker.last = report
                elif isinstance(report, Started):
                    worker.has_started, self._early_deaths = True, 0
                    self._first_run = self._first_run or report.time
                else:
                    yield worker.number, report
            worker.reports.release(worker.reports.offset)

    def tend(self) -> None:
        for number in range(self._settings.workers):
            worker = self._workers.get(number)
            if self._execs_left(number) == 0:
                continue
            if worker is None:
                if self.has_started:
                    self._spawn(number)
            elif worker.has_ended:
                self._replace(worker)
            elif time.monotonic() - worker.last_heard > _SILENT_SECONDS:
                worker.kill()
        self._shared.release(min(worker.last.log_offset for worker in self._workers.values()))

    def stop(self) -> None:
        self._stopped = time.monotonic()
        for worker in self._workers.values():
            worker.ask_to_stop()
        for worker in self._workers.values():
            worker.finish()

    def statuses(self) -> list[WorkerStatus]:
        execs = [self._counters_of(number).execs for number in range(self._settings.workers)]
        now, (then, earlier) = time.monotonic(), self._rated
        if now - then >= _RATE_SECONDS:
            self._rates = [
                round((a - b) / (now - then)) for a, b in zip(execs, earlier, strict=True)
            ]
            self._rated = now, execs
        return [
            WorkerStatus(execs[number], self._rates[number], worker.last.stage, worker.last.entry)
            for number, worker in sorted(self._workers.items())
        ]

    def _counters_of(self, number: int) -> Counters:
        worker = self._workers.get(number)
        return self._retired[number] + worker.last.counters if worker else self._retired[number]

    def _execs_left(self, number: int) -> int | None:
        if self._settings.abort_execs is None:
            return None
        share = len(range(number, self._settings.abort_execs, self._settings.workers))
        return max(share - self._counters_of(number).execs, 0)

    def _replace(self, worker: WorkerProcess) -> None:
        self._early_deaths += not worker.has_started
        # A worker that Python ended has met a fault of ours, and the next would meet it too.
        if (worker.exit_status or 0) > 0 or self._early_deaths > _EARLY_DEATHS_MAX:
            raise HorusError(f"worker {worker.number} ended with status {worker.exit_status}")
        self._retired[worker.number] += worker.last.counters + Counters(restarts=1)
        del self._workers[worker.number]
        self._spawn(worker.number)

    def _spawn(self, number: int) -> None:
        self._workers[number] = WorkerProcess(
            number,
            self._cpus[number],
            self._execs_left(number),
            self._settings,
            self._corpus,
            self._shared,
            self._snapshot,
        )
