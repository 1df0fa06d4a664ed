"""The work directory's imports/ folder: files put there are run, and then deleted."""

import time
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kafl_fuzzer_horus.input_files import read_start

# A file that changed this recently may still be being written.
_SETTLED_SECONDS = 0.5


class _Offer(NamedTuple):
    number: int
    version: tuple[int, ...]


class Inbox:
    def __init__(self, folder: Path, max_input: int) -> None:
        self._folder = folder
        self._max_input = max_input
        self._offered: dict[Path, _Offer] = {}

    def offer_new(self, offer: Callable[[bytes], int]) -> None:
        """`offer` returns the number under which the input waits to be run."""
        for file in sorted(set(self._folder.rglob("*")).difference(self._offered)):
            # Its owner may take it away again at any moment.
            with suppress(OSError):
                if file.is_file() and abs(time.time() - file.stat().st_mtime) > _SETTLED_SECONDS:
                    version = _version(file)
                    self._offered[file] = _Offer(offer(read_start(file, self._max_input)), version)

    def finished(self, waiting: Container[int]) -> list[Path]:
        """The files that have been run and may go. Those behind a link are somebody's own."""
        if self._folder.is_symlink():
            return []
        return [file for file, offer in self._offered.items() if offer.number not in waiting]

    def remove(self, files: Iterable[Path]) -> None:
        """One that was written again in the meantime stays, and is run again."""
        for file in files:
            offered = self._offered.pop(file).version
            with suppress(FileNotFoundError):
                if _version(file) == offered:
                    file.unlink()


def _version(file: Path) -> tuple[int, ...]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
