"""Reads a campaign's course back from stats.csv, kAFL's own too."""

from pathlib import Path
from typing import NamedTuple

_COLUMNS = ("#secs", "exec", "edges")


class Moment(NamedTuple):
    seconds: int
    execs: int
    edges: int


def read_history(workdir: Path) -> list[Moment]:
    """Empty if there is none. Rows that a kill or a full disk has cut short are left out."""
    try:
        text = (workdir / "stats.csv").read_text(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return []
    header, *rows = text.split("\n")[:-1] or [""]
    names = [name.strip() for name in header.split(";")]
    if not set(_COLUMNS) <= set(names):
        return []
    seconds, execs, edges = map(names.index, _COLUMNS)
    history: list[Moment] = []
    for row in rows:
        cells = row.split(";")
        try:
            moment = Moment(int(cells[seconds]), int(cells[execs]), int(cells[edges]))
        except (ValueError, IndexError):
            continue
        # After a kill, the resumed campaign may start a little before its last row.
        in_order = not history or moment.seconds >= history[-1].seconds
        if len(cells) == len(names) and in_order and 0 <= min(moment) <= max(moment) < 1 << 63:
            history.append(moment)
    return history
