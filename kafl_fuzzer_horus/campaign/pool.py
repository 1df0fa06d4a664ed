"""The worker processes on this machine: starting, watching, replacing and stopping them."""

import resource
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

from kafl_fuzzer_horus.campaign.cpus import Cpus
from kafl_fuzzer_horus.campaign.messages import Heartbeat, Lost, Roster, Started, WorkerMessage
from kafl_fuzzer_horus.campaign.state import CampaignState
from kafl_fuzzer_horus.campaign.worker_process import WorkerProcess
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.vm.files import Snapshot

_SILENT_SECONDS = 15
_AWAY_SECONDS = 5
_EARLY_DEATHS_MAX = 5
_FILES_PER_WORKER, _OTHER_FILES = 3, 128


class WorkerPool(Protocol):
    """What a manager needs of its workers. They learn from the shared log."""

    def reports(self) -> Iterator[tuple[int, WorkerMessage]]:
        """Those that have come in, each with its worker's number."""

    def supervise(self) -> None:
        """Start the workers that are missing."""

    def stop(self) -> None:
        """Their last reports can still be read."""


MakePool = Callable[[CampaignState], WorkerPool]


def _allow_open_files(workers: int) -> None:
    needed = _FILES_PER_WORKER * workers + _OTHER_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if needed > hard:
        raise HorusError(
            f"{workers} workers need {needed} open files, over the limit of {hard}: "
            "raise `ulimit -Hn`"
        )
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, needed), hard))


class LocalPool:
    """One worker boots. The others start from its snapshot."""

    def __init__(self, campaign: CampaignState, numbers: Iterable[int] | None = None) -> None:
        self._campaign = campaign
        self._settings = settings = campaign.settings
        self._snapshot = Snapshot(settings.vm.backend)
        self._cpus = Cpus(settings.cpu_offset)
        self._workers: dict[int, WorkerProcess] = {}
        self._retired_execs: Counter[int] = Counter()
        self._early_deaths = 0
        self._is_stopping = False
        self._supervised = time.monotonic()
        # On a node of a cluster, this corpus may lag behind the manager's.
        self._has_lone_worker = numbers is None and settings.workers == 1
        self.assign(range(settings.workers) if numbers is None else numbers)

    def assign(self, numbers: Iterable[int]) -> None:
        """Run only these of the campaign's workers."""
        self._numbers = list(numbers)
        _allow_open_files(len(self._numbers))
        for number in self._workers.keys() - self._numbers:
            self._workers[number].kill()

    def reports(self) -> Iterator[tuple[int, WorkerMessage]]:
        if self._settings.abort_execs is not None:
            left = list(filter(self._execs_left, self._numbers))
            if left and left != self._campaign.corpus.roster:
                yield 0, Roster(left)
        for worker in list(self._workers.values()):
            # Noted first, so that a worker is replaced only once all its reports are in.
            has_ended = worker.exit_status is not None
            for report in worker.reports.read():
                worker.last_heard = time.monotonic()
                if isinstance(report, Heartbeat):
                    worker.last = report
                elif isinstance(report, Started):
                    worker.has_started, self._early_deaths = True, 0
                yield worker.number, report
            worker.reports.release(worker.reports.offset)
            if has_ended and not self._is_stopping and self._execs_left(worker.number) != 0:
                yield worker.number, self._retire(worker)

    def supervise(self) -> None:
        # Ctrl-Z stops the workers too, and that is no silence of theirs.
        before, self._supervised = self._supervised, time.monotonic()
        if self._supervised - before > _AWAY_SECONDS:
            for each in self._workers.values():
                each.last_heard = self._supervised
        for number in self._numbers:
            if self._execs_left(number) == 0:
                continue
            if worker := self._workers.get(number):
                if time.monotonic() - worker.last_heard > _SILENT_SECONDS:
                    worker.kill()
            elif self._snapshot.is_taken or not self._workers:
                self._spawn(number)
        offsets = (worker.last.log_offset for worker in self._workers.values())
        self._campaign.shared.release(min(offsets, default=0))

    def stop(self) -> None:
        self._is_stopping = True
        for worker in self._workers.values():
            worker.ask_to_stop()
        for worker in self._workers.values():
            worker.finish()
        self._cpus.release()

    def _execs_left(self, number: int) -> int | None:
        if self._settings.abort_execs is None:
            return None
        share = len(range(number, self._settings.abort_execs, self._settings.workers))
        worker = self._workers.get(number)
        done = self._retired_execs[number] + (worker.last.counters.execs if worker else 0)
        return max(share - done, 0)

    def _retire(self, worker: WorkerProcess) -> Lost:
        del self._workers[worker.number]
        # Its successor cannot number entries: the manager may hold back findings for a purge.
        self._has_lone_worker = False
        self._retired_execs[worker.number] += worker.last.counters.execs
        self._early_deaths += not worker.has_started
        # A worker that Python ended has met a fault of ours, and the next would meet it too.
        if (worker.exit_status or 0) > 0 or self._early_deaths > _EARLY_DEATHS_MAX:
            raise HorusError(f"worker {worker.number} ended with status {worker.exit_status}")
        return Lost()

    def _spawn(self, number: int) -> None:
        cpu, execs = self._cpus.of(number), self._execs_left(number)
        self._workers[number] = WorkerProcess(
            self._campaign, self._snapshot, number, cpu, execs, self._has_lone_worker
        )
