"""Writes a campaign's figures into kAFL's `stats` files."""

import re
import time
from collections import Counter
from contextlib import suppress

from kafl_fuzzer_horus.campaign.corpus import Corpus
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.status import Figures

_WORKER_FILES_AT_ONCE = 128
_CSV_HEADER = (
    "#secs; exec/s; paths; p_pend; favs; crash; kasan; tmout; lvls; cycles; f_pend; exec; edges\n"
)


class StatsWriter:
    def __init__(self, workdir: WorkDir, corpus: Corpus, bitmap_size: int) -> None:
        self._bitmap_size = bitmap_size
        self._workdir = workdir
        self._corpus = corpus
        self._start_time = time.time()
        self.yields: Counter[str] = Counter()
        self._favoured = self._favoured_pending = self._turn = 0

    def carry_on(self) -> None:
        """From a resumed campaign's figures."""
        earlier = self._workdir.read_map("stats")
        self._start_time = earlier.get("start_time", self._start_time)
        self.yields.update(earlier.get("yield") or {})
        with suppress(FileNotFoundError):
            text = (self._workdir.path / "stats.csv").read_bytes()
            rows = re.findall(rb"(?m)^[0-9][0-9; .]*\n", text)
            if (whole := b"".join([_CSV_HEADER.encode(), *rows])) != text:
                self._workdir.write("stats.csv", whole)

    def write(self, figures: Figures) -> None:
        corpus, counters = self._corpus, figures.counters
        common = {"start_time": self._start_time, "num_funky": 0, "num_slow": 0, "num_trashed": 0}
        stats = {
            "total_execs": counters.execs,
            "num_workers": len(figures.workers),
            "num_reload": counters.hits.total(),  # to kAFL, the runs that failed
            "num_timeout": counters.timeouts,
            "max_bb_cov": figures.edges,
            "paths_total": len(corpus.entries),
            "paths_pending": len(corpus.pending),
            "favs_total": self._favoured,
            "favs_pending": self._favoured_pending,
            "max_level": corpus.max_level,
            "cycles": 0,
            "bytes_in_bitmap": figures.edges,
            "bytes_worked": 0,
            "yield": self.yields,
            "findings": figures.counts,
            "horus": {
                "seconds": figures.seconds,
                "counters": vars(counters),
                "workers": figures.workers,
            },
        }
        self._workdir.write_map("stats", common | stats)
        # In turns, or a thousand workers' files would take most of the manager's time.
        turns, self._turn = 1 + len(figures.workers) // _WORKER_FILES_AT_ONCE, self._turn + 1
        for number, worker in list(enumerate(figures.workers))[self._turn % turns :: turns]:
            own = {
                "run_time": figures.seconds,
                "total_execs": worker.execs,
                "execs/sec": worker.execs_per_sec,
                "bb_seen": figures.edges,
                "num_reload": 0,
                "num_timeout": 0,
                "executions_redqueen": 0,
                "node_id": worker.entry,
                "stage": worker.stage,
                "method": worker.stage,
            }
            self._workdir.write_map(f"worker_stats_{number}", common | own)

    def write_history(self, figures: Figures) -> None:
        """One row of stats.csv, and whatever else is too costly to keep current."""
        corpus = self._corpus
        self._favoured = sum(map(corpus.is_favoured, corpus.entries))
        self._favoured_pending = sum(map(corpus.is_favoured, corpus.pending.values()))
        row = [
            f"{figures.seconds:06.0f}",
            sum(worker.execs_per_sec for worker in figures.workers),
            len(corpus.entries),
            len(corpus.pending),
            self._favoured,
            *(figures.counts[kind] for kind in ("crash", "kasan", "timeout")),
            corpus.max_level,
            0,
            self._favoured_pending,
            figures.counters.execs,
            figures.edges,
        ]
        with (self._workdir.path / "stats.csv").open("a") as history:
            history.write(_CSV_HEADER * (not history.tell()) + ";".join(map(str, row)) + "\n")
        for kind, seen in corpus.seen.items():
            name = f"bitmaps/main_{'normal' if kind == 'regular' else kind}_bitmap"
            self._workdir.write(name, seen.hashed(self._bitmap_size))
