"""Watches a running campaign from outside, so that every engine is timed by the same clock."""

import queue
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kafl_fuzzer_horus.bench.cpu_time import tree_seconds

_FOLDERS = ("crash", "kasan")
_LOOK_SECONDS = 0.02
_CLOCK_SECONDS = 0.25  # reading the clock costs more than a look at the folders
_EXIT_SECONDS = 20


class Sighting(NamedTuple):
    seconds: float
    data: bytes


class Watcher:
    """Ends the campaign when it has used `limit` seconds of CPU time.

    The clock starts at its first saved input, which leaves out the guest's boot. It is read in a
    thread of its own, so that no finding is timed late while an earlier one is being judged.
    """

    def __init__(self, campaign: subprocess.Popen[bytes], workdir: Path, limit: float) -> None:
        self.seconds: float | None = None  # None until the clock starts
        self.ended_by_itself = False
        self._campaign, self._corpus, self._limit = campaign, workdir / "corpus", limit
        self._sightings: queue.Queue[Sighting | OSError | None] = queue.Queue()
        self._is_enough = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def __iter__(self) -> Iterator[Sighting]:
        """The findings, in the order of their times, until the campaign has ended."""
        while sighting := self._sightings.get():
            if isinstance(sighting, OSError):
                raise sighting
            yield sighting

    def close(self) -> None:
        self._is_enough.set()
        self._thread.join()

    def _run(self) -> None:
        try:
            self._watch()
        except OSError as error:
            self._sightings.put(error)
        finally:
            self._campaign.terminate()
            try:
                self._campaign.wait(_EXIT_SECONDS)
            except subprocess.TimeoutExpired:
                self._campaign.kill()
            self._sightings.put(None)

    def _watch(self) -> None:
        seen: set[Path] = set()
        start, next_reading = None, 0.0
        while not self.ended_by_itself and not self._is_enough.wait(_LOOK_SECONDS):
            self.ended_by_itself = self._campaign.poll() is not None
            if start is None:
                if not any(self._corpus.glob("*/payload_*")):
                    continue
                start = tree_seconds(self._campaign.pid)
            fresh = sorted(self._findings() - seen)
            if fresh or time.monotonic() >= next_reading:
                next_reading = time.monotonic() + _CLOCK_SECONDS
                # A process that ends takes its time along, until its parent has waited for it.
                self.seconds = max(self.seconds or 0, tree_seconds(self._campaign.pid) - start)
                if self.seconds > self._limit:
                    self.ended_by_itself = False
                    return
                for file in fresh:
                    self._sightings.put(Sighting(round(self.seconds, 2), file.read_bytes()))
                seen.update(fresh)

    def _findings(self) -> set[Path]:
        files = (file for kind in _FOLDERS for file in self._corpus.glob(f"{kind}/payload_*"))
        return {file for file in files if file.name.removeprefix("payload_").isdigit()}
