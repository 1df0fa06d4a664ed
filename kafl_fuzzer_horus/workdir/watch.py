"""Looks at a campaign again and again, and rereads only what has changed."""

import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from kafl_fuzzer_horus.workdir import store
from kafl_fuzzer_horus.workdir.findings import Bug, Finding, group_bugs
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.history import Moment, read_history
from kafl_fuzzer_horus.workdir.status import Figures, read_figures

_SLOW_PARTS_SECONDS = 5


class View(NamedTuple):
    path: Path
    running: bool
    figures: Figures
    history: list[Moment]
    yields: Counter[str]  # saved inputs, by the method that made them
    bugs: list[Bug]


class Watch:
    def __init__(self, workdir: WorkDir) -> None:
        self._workdir = workdir
        self._history: list[Moment] = []
        self._history_due = 0.0
        self._findings: list[Finding] = []
        self._counted: list[int] | None = None

    def look(self) -> View:
        workdir = self._workdir
        figures = read_figures(workdir)
        counted = [count for kind, count in figures.counts.items() if kind != "regular"]
        if counted != self._counted:
            self._findings, self._counted = store.findings(workdir), counted
        if time.monotonic() >= self._history_due:
            self._history = read_history(workdir.path)
            self._history_due = time.monotonic() + _SLOW_PARTS_SECONDS
        now = Moment(round(figures.seconds), figures.counters.execs, figures.edges)
        return View(
            path=workdir.path,
            running=workdir.is_running,
            figures=figures,
            history=[*self._history, now],
            yields=Counter(workdir.read_map("stats").get("yield", {})),
            bugs=group_bugs(self._findings, figures.counters.hits),
        )
