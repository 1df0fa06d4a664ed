"""A campaign's figures, as read back from kAFL's `stats` files."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from kafl_fuzzer_horus.workdir import store
from kafl_fuzzer_horus.workdir.findings import Finding
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.history import Moment, read_history
from kafl_fuzzer_horus.workdir.records import Counters


class WorkerStatus(NamedTuple):
    execs: int
    execs_per_sec: int  # lately
    stage: str
    entry: int


@dataclass(frozen=True)
class Figures:
    seconds: float  # spent fuzzing, over all invocations
    counters: Counters
    edges: int
    counts: dict[str, int]  # saved inputs, by kind
    workers: list[WorkerStatus]

    @property
    def execs_per_sec(self) -> int:
        return round(self.counters.execs / self.seconds) if self.seconds else 0


class Status(NamedTuple):
    running: bool
    figures: Figures
    findings: list[Finding]


def read_figures(workdir: WorkDir) -> Figures:
    """If `stats` is lost, the last row of stats.csv stands in."""
    with suppress(TypeError, AttributeError):
        if stats := workdir.read_map("stats"):
            return _figures_in(stats)
    last = (read_history(workdir.path) or [Moment(0, 0, 0)])[-1]
    return Figures(last.seconds, Counters(execs=last.execs), last.edges, {}, [])


def _figures_in(stats: dict[str, Any]) -> Figures:
    ours = stats.get("horus", {})
    counters = Counters(**ours.get("counters", {}))
    counters.hits = Counter(counters.hits)
    return Figures(
        seconds=ours.get("seconds", 0.0),
        counters=counters,
        edges=stats.get("bytes_in_bitmap", 0),
        counts=stats.get("findings", {}),
        workers=[WorkerStatus(*worker) for worker in ours.get("workers", [])],
    )


def read_status(workdir: WorkDir) -> Status:
    figures, findings = read_figures(workdir), store.findings(workdir)
    # The folders are the truth: after a kill they may be ahead of the last `stats`.
    figures.counts.update(Counter(finding.kind for finding in findings))
    figures.counts["regular"] = len(workdir.numbers("regular"))
    return Status(workdir.is_running, figures, findings)
