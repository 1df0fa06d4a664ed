"""Gives each worker, and so its VM, a core that no other campaign on this machine uses."""

import os
import socket
from contextlib import ExitStack, suppress


def claim_cpus(count: int, offset: int | None, claims: ExitStack) -> list[int]:
    """If too few are free, workers share. With an `offset`, kAFL's fixed order is used."""
    allowed = sorted(os.sched_getaffinity(0))
    free: list[int] = []
    for cpu in allowed if offset is None else []:
        if len(free) < count:
            # The kernel drops an abstract name with its last user, however that ends.
            claim = claims.enter_context(socket.socket(socket.AF_UNIX))
            with suppress(OSError):
                claim.bind(f"\0kafl-horus-cpu-{cpu}")
                free.append(cpu)
    order = free + [cpu for cpu in allowed if cpu not in free]
    return [order[((offset or 0) + worker) % len(order)] for worker in range(count)]
