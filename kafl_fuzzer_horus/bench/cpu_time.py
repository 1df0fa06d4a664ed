"""The CPU time that a process and all that it started have used."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

# Of the fields that follow the command's name in /proc/PID/stat
_PARENT = 1
_TIMES = slice(11, 15)  # user and system, its own and those of children that have ended


def tree_seconds(pid: int) -> float:
    children, ticks = defaultdict[int, list[int]](list), dict[int, int]()
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has ended since.
            fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            children[int(fields[_PARENT])].append(int(folder.name))
            ticks[int(folder.name)] = sum(map(int, fields[_TIMES]))
    tree = [pid]
    for process in tree:
        tree += children[process]
    return sum(ticks.get(process, 0) for process in tree) / os.sysconf("SC_CLK_TCK")
