"""Getting files onto the disk, and knowing those that a power cut kept from it."""

import errno
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from threading import Thread


def sync(*paths: Path) -> None:
    """A file's content, or a folder's names."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno != errno.EINVAL:  # Some file systems cannot sync a folder.
                raise
        finally:
            os.close(descriptor)


def is_damaged_copy(copy: bytes, whole: bytes) -> bool:
    """Whether `copy` is what a power cut can leave of `whole`: cut short, or with zeros in it."""
    if copy == whole or len(copy) > len(whole):
        return False
    return all(kept in (0, wanted) for kept, wanted in zip(copy, whole, strict=False))


class BackgroundSync:
    """Syncs in a thread, so that a slow disk holds nobody up."""

    def __init__(self, paths: Iterable[Path], then: Callable[[], None]) -> None:
        self._error: OSError | None = None
        self._then = then
        self._thread = Thread(target=self._run, args=paths, daemon=True)
        self._thread.start()

    @property
    def is_busy(self) -> bool:
        return self._thread.is_alive()

    def finish(self) -> None:
        """Waits, and calls `then` if all is on the disk."""
        self._thread.join()
        if self._error:
            raise self._error
        self._then()

    def _run(self, *paths: Path) -> None:
        try:
            sync(*filter(Path.exists, paths))
        except OSError as error:
            self._error = error
