"""What the workers have done since this invocation began, wherever they run."""

import time
from collections import defaultdict

from kafl_fuzzer_horus.campaign.messages import Heartbeat, Lost, Started
from kafl_fuzzer_horus.workdir.records import Counters
from kafl_fuzzer_horus.workdir.status import WorkerStatus

_RATE_SECONDS = 1.0
_BOOTING = Heartbeat.idle("boot")


class Tally:
    def __init__(self) -> None:
        self.execs = 0
        self._last: dict[int, Heartbeat] = {}
        # By worker number: the counts of processes that are gone.
        self._retired: dict[int, Counters] = defaultdict(Counters)
        self._rates: dict[int, int] = {}
        # By worker: its executions, and when it said so. A node's reports come in bursts.
        self._heard: dict[int, tuple[int, float]] = {}
        self._rated = time.monotonic(), dict(self._heard)
        self._first_run: float | None = None
        self._stopped: float | None = None

    @property
    def has_started(self) -> bool:
        return self._first_run is not None

    @property
    def seconds(self) -> float:
        """Since the first execution."""
        if self._first_run is None:
            return 0
        return max((self._stopped or time.monotonic()) - self._first_run, 0)

    @property
    def counters(self) -> Counters:
        return Counters.total([*self._retired.values(), *(b.counters for b in self._last.values())])

    def note(self, worker: int, report: Started | Heartbeat | Lost) -> None:
        earlier = self._last.get(worker, _BOOTING).counters
        match report:
            case Started():
                self._first_run = self._first_run or report.time
                self._last.setdefault(worker, _BOOTING)
            case Heartbeat():
                self.execs += report.counters.execs - earlier.execs
                self._last[worker] = report
                execs = self._retired[worker].execs + report.counters.execs
                self._heard[worker] = execs, time.monotonic()
            case Lost():
                self._retired[worker] += earlier + Counters(restarts=1)
                self._last[worker] = Heartbeat.idle("lost")

    def stop(self) -> None:
        self._stopped = time.monotonic()

    def statuses(self) -> list[WorkerStatus]:
        execs = {number: total for number, (total, _) in self._heard.items()}
        now, (then, earlier) = time.monotonic(), self._rated
        if now - then >= _RATE_SECONDS:
            self._rates = {}
            for number, (total, heard) in self._heard.items():
                before, since = earlier.get(number, (0, then))
                self._rates[number] = round((total - before) / max(heard - since, 1e-3))
            self._rated = now, dict(self._heard)
        waiting = Heartbeat.idle("waiting")
        beats = (self._last.get(each, waiting) for each in range(max(self._last, default=-1) + 1))
        return [
            WorkerStatus(execs.get(number, 0), self._rates.get(number, 0), beat.stage, beat.entry)
            for number, beat in enumerate(beats)
        ]
