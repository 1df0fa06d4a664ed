"""Pictures of the benchmarks' results."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from kafl_fuzzer_horus.bench.bugs import Result, found_by
from kafl_fuzzer_horus.bench.campaigns import Campaign
from kafl_fuzzer_horus.bench.redqueen import MEASURES
from kafl_fuzzer_horus.bench.rows import Row
from kafl_fuzzer_horus.figures import Figure

_CURVE_POINTS = 10
_EARLIEST_SECONDS = 0.1


def plot_latency(rows: Sequence[Row], file: Path) -> None:
    workloads = list(dict.fromkeys(row.workload for row in rows))
    figure = Figure(figsize=(12, 1.6 + 0.3 * len(workloads)), layout="constrained")
    for axes, measure in zip(figure.subplots(1, len(MEASURES), sharey=True), MEASURES, strict=True):
        shown = [row for row in rows if row.measure == measure]
        places = [workloads.index(row.workload) for row in shown]
        for side, label, style in (("baseline", "text file", "sC1"), ("horus", "Horus", "oC2")):
            spreads = [getattr(row, side) for row in shown]
            below = [each.median - each.low for each in spreads]
            above = [each.high - each.median for each in spreads]
            medians = [each.median for each in spreads]
            axes.errorbar(medians, places, xerr=[below, above], fmt=style, label=label, alpha=0.8)
        axes.set(title=measure, xscale="log", xlabel="seconds", ylim=(len(workloads) - 0.5, -0.5))
        axes.set_yticks(range(len(workloads)), workloads)
        axes.tick_params(which="minor", labelbottom=False)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2)
    figure.savefig(file)


def plot_campaigns(example: str, campaigns: Sequence[Campaign], file: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    edges_axes, rate_axes = figure.subplots(1, 2)
    setups = dict.fromkeys(each.setup for each in campaigns)
    for setup in setups:
        runs = [each for each in campaigns if each.setup == setup]
        end = min(run.history[-1].seconds for run in runs)
        times = np.linspace(0, max(end, 1), _CURVE_POINTS)
        edges = np.array([_sample(run, "edges", times)[1:] for run in runs])
        rates = np.diff([_sample(run, "execs", times) for run in runs]) / times[1]
        for axes, curves in ((edges_axes, edges), (rate_axes, rates)):
            axes.plot(times[1:], np.median(curves, axis=0), label=setup)
            axes.fill_between(times[1:], curves.min(axis=0), curves.max(axis=0), alpha=0.15)
    edges_axes.set(xlabel="seconds", ylabel="edges")
    rate_axes.set(xlabel="seconds", ylabel="executions/s", ylim=(0, None))
    edges_axes.legend(loc="lower right")
    figure.suptitle(f"{example}: median and range of {len(campaigns) // len(setups)} runs")
    figure.savefig(file)


def plot_bugs(groups: Mapping[str, Sequence[Result]], limit: float, file: Path) -> None:
    figure = Figure(figsize=(4 * len(groups), 3.8), layout="constrained")
    panels = figure.subplots(1, len(groups), squeeze=False)[0]
    for axes, (name, results) in zip(panels, groups.items(), strict=True):
        finds = {each for result in results for each in result.runs if each <= limit}
        times = sorted({0, limit, *finds})
        counts = np.array([found_by(results, time) for time in times])
        axes.step(times, np.median(counts, axis=1), where="post")
        axes.fill_between(times, counts.min(axis=1), counts.max(axis=1), step="post", alpha=0.15)
        axes.set(title=f"{name}: {len(results)}", xlabel="CPU seconds for each example")
        axes.set(xscale="log", xlim=(_EARLIEST_SECONDS, limit), ylim=(0, len(results) + 0.2))
        axes.locator_params(axis="y", integer=True)
        axes.grid(alpha=0.3)
    panels[0].set(ylabel="found")
    figure.suptitle("Re-opened bugs: median and range of the runs")
    figure.savefig(file)


def _sample(run: Campaign, name: str, times: np.ndarray) -> np.ndarray:
    seconds = [0, *(point.seconds for point in run.history)]
    values = [0, *(getattr(point, name) for point in run.history)]
    return np.asarray(np.interp(times, seconds, values))
