"""The screen of `kafl gui`."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Literal

from rich import box
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from kafl_fuzzer_horus.text import one_line
from kafl_fuzzer_horus.workdir.history import Moment
from kafl_fuzzer_horus.workdir.watch import View

_BARS = " ▁▂▃▄▅▆▇█"
_CHART_ROWS = 4
_MIDDLE_ROWS_MIN = 4
# Borders, column heads, the figures, the chart and the last line.
_FIXED_ROWS = 13 + _CHART_ROWS
_ROWS_WITHOUT_SCREEN = 1000


def dashboard(view: View, width: int, height: int | None) -> RenderableType:
    """With no `height` it is printed once, and so has no keys."""
    spare = max((height or _ROWS_WITHOUT_SCREEN) - _FIXED_ROWS, 2)
    workers = view.figures.workers
    wanted = max(len(workers), min(len(view.yields), _MIDDLE_ROWS_MIN + spare // 4), 1)
    middle = min(wanted, max(spare - len(view.bugs), (spare + 1) // 2))
    side_by_side = Table.grid(Column(ratio=3), Column(ratio=2), expand=True)
    side_by_side.add_row(_workers(view, middle), _yields(view, middle))
    return Group(
        _figures(view),
        _edges(view, max(width - 4, 1)),
        side_by_side,
        _bugs(view, max(spare - middle, 1)),
        Text(" q quits this view and leaves the campaign alone" if height else "", "dim"),
    )


def _panel(title: str, content: RenderableType, style: str = "blue", rows: int = 0) -> Panel:
    heading = Text(title, "bold")
    height = rows + 3 if rows else None
    return Panel(
        content, box.ROUNDED, title=heading, title_align="left", border_style=style, height=height
    )


def _table(heads: str, wide: int, rows: Iterable[Sequence[int | str]], limit: int) -> Table:
    """Column `wide` takes the spare room. A head that starts with > is that of numbers."""
    table = Table(box=None, expand=True, pad_edge=False, header_style="dim")
    for index, head in enumerate(heads.split(",")):
        justify: Literal["left", "right"] = "right" if head[0] == ">" else "left"
        ratio = 1 if index == wide else None
        table.add_column(head.lstrip(">"), justify=justify, no_wrap=True, ratio=ratio)
    lines = list(rows)
    if len(lines) > limit:
        lines[limit - 1 :] = [[""] * wide + [f"and {len(lines) - limit + 1:,} more"]]
    for line in lines:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else one_line(cell) for cell in line))
    return table


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _figures(view: View) -> Panel:
    figures = view.figures
    lately = sum(worker.execs_per_sec for worker in figures.workers)
    cells = {
        "time": _clock(figures.seconds),
        "executions": f"{figures.counters.execs:,}",
        "per second": f"{lately if view.running else figures.execs_per_sec:,}",
        "edges": f"{figures.edges:,}",
        "inputs": f"{figures.counts.get('regular', 0):,}",
        "bugs": f"{len(view.bugs):,}",
        "lost VMs": f"{figures.counters.restarts:,}",
    }
    columns = (Column(name, no_wrap=True) for name in cells)
    table = Table(*columns, box=None, expand=True, pad_edge=False, header_style="dim")
    table.add_row(*cells.values(), style="bold")
    state, style = ("Running", "green") if view.running else ("Ended", "yellow")
    return _panel(f"{state}: {one_line(str(view.path))}", table, style)


def _edges(view: View, width: int) -> Panel:
    history = view.history
    end, top = history[-1], max(moment.edges for moment in history) or 1
    steps = len(_BARS) - 1
    heights = [
        round(_edges_at(history, end.seconds * (column + 1) / width) / top * _CHART_ROWS * steps)
        for column in range(width)
    ]
    rows = (
        "".join(_BARS[min(max(height - row * steps, 0), steps)] for height in heights)
        for row in reversed(range(_CHART_ROWS))
    )
    reached = next(moment for moment in history if moment.edges >= end.edges)
    quiet = _clock(max(end.seconds - reached.seconds, 0))
    title = f"Edges over time; none new for {quiet}"
    return _panel(title, Text("\n".join(rows), "cyan", no_wrap=True))


def _edges_at(history: Sequence[Moment], seconds: float) -> int:
    index = bisect_right(history, seconds, key=lambda moment: moment.seconds)
    return history[index - 1].edges if index else 0


def _workers(view: View, limit: int) -> Panel:
    rows: list[Sequence[int | str]] = [
        (number, each.stage, each.entry or "", each.execs_per_sec, each.execs)
        if view.running
        else (number, "ended", "", "", each.execs)
        for number, each in enumerate(view.figures.workers)
    ]
    return _panel("Workers", _table(">#,stage,>input,>per s,>execs", 1, rows, limit), rows=limit)


def _yields(view: View, limit: int) -> Panel:
    table = _table("stage,>inputs", 0, view.yields.most_common(), limit)
    return _panel("Found by", table, rows=limit)


def _bugs(view: View, limit: int) -> Panel:
    if not view.bugs:
        return _panel("Bugs", Text("none so far", "dim"))
    rows = ((str(bug.findings[0].id), bug.kind, bug.title, bug.hits) for bug in view.bugs[::-1])
    return _panel("Bugs, newest first", _table(">id,kind,title,>seen", 2, rows, limit), "red")
