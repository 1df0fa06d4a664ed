"""Draws campaigns' edges and speed over time."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from kafl_fuzzer_horus.figures import Figure, check_figure_file

# The speed is averaged over this many spans, or days of it would be a smear.
_SPEED_SPANS = 200
_UNITS = {"hours": 3600, "minutes": 60, "seconds": 1}


def plot_histories(histories: Mapping[str, Sequence[tuple[int, int, int]]], file: Path) -> None:
    """Each is a list of (seconds, executions, edges), by its label."""
    check_figure_file(file)
    longest = max(history[-1][0] for history in histories.values())
    unit = next((name for name, size in _UNITS.items() if longest >= 3 * size), "seconds")
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    edges_axes, speed_axes = figure.subplots(1, 2, sharex=True)
    lines = []
    for history in histories.values():
        seconds, execs, edges = np.array([(0, 0, 0), *history], float).T
        lines += edges_axes.plot(seconds / _UNITS[unit], edges)
        ends = np.linspace(0, max(seconds[-1], 1), min(max(len(history), 2), _SPEED_SPANS + 1))
        speeds = np.diff(np.interp(ends, seconds, execs), prepend=0)[1:] / ends[1]
        speed_axes.stairs(speeds, ends / _UNITS[unit], baseline=None, linewidth=1.5)
    for axes, title in ((edges_axes, "Edges"), (speed_axes, "Executions per second")):
        axes.set(title=title, xlabel=unit, xlim=(0, None), ylim=(0, axes.get_ylim()[1] * 1.05))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.grid(alpha=0.3)
    for label in edges_axes.legend(lines, list(histories), loc="lower right").get_texts():
        label.set_parse_math(False)
    figure.savefig(file, dpi=110)
