"""The work directory's imports/ folder: files put there are run, and then deleted."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from kafl_fuzzer_horus.input_files import read_start

# A file that changed this recently may still be being written.
_SETTLED_SECONDS = 0.5


class Inbox:
    def __init__(self, folder: Path, max_input: int) -> None:
        self._folder = folder
        self._max_input = max_input
        self._offered: dict[int, Path] = {}

    def offer_new(self, offer: Callable[[bytes], int]) -> None:
        """`offer` returns the number under which the input waits to be run."""
        for file in set(self._folder.rglob("*")).difference(self._offered.values()):
            # Its owner may take it away again at any moment.
            with suppress(OSError):
                if file.is_file() and abs(time.time() - file.stat().st_mtime) > _SETTLED_SECONDS:
                    self._offered[offer(read_start(file, self._max_input))] = file

    def remove(self, number: int) -> None:
        if file := self._offered.pop(number, None):
            file.unlink(missing_ok=True)
