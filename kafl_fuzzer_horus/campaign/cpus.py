"""Gives each worker, and so its VM, a core that no other campaign on this machine uses."""

import os
import socket
from contextlib import ExitStack, suppress


class Cpus:
    """If too few are free, workers share. With an `offset`, kAFL's fixed order is used."""

    def __init__(self, offset: int | None) -> None:
        self._offset = offset
        self._allowed = sorted(os.sched_getaffinity(0))
        self._given: dict[int, int] = {}
        self._claims = ExitStack()

    def of(self, worker: int) -> int:
        if self._offset is not None:
            return self._allowed[(self._offset + worker) % len(self._allowed)]
        if worker not in self._given:
            by_load = sorted(self._allowed, key=list(self._given.values()).count)
            self._given[worker] = next(filter(self._claim, by_load), by_load[0])
        return self._given[worker]

    def release(self) -> None:
        self._claims.close()

    def _claim(self, cpu: int) -> bool:
        # The kernel drops an abstract name with its last user, however that ends.
        with socket.socket(socket.AF_UNIX) as claim, suppress(OSError):
            claim.bind(f"\0kafl-horus-cpu-{cpu}")
            self._claims.enter_context(claim.dup())
            return True
        return False
