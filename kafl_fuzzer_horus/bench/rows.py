"""The statistics of one measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median, quantiles


@dataclass(frozen=True)
class Spread:
    """Quartiles, in seconds."""

    low: float
    median: float
    high: float


@dataclass(frozen=True)
class Row:
    workload: str
    measure: str
    records: int
    rounds: int
    baseline: Spread
    horus: Spread
    ratio: float
    p: float


def spread(seconds: Sequence[float]) -> Spread:
    return Spread(*quantiles(seconds))


def compare(baseline: Sequence[float], horus: Sequence[float]) -> tuple[float, float]:
    """The ratio of the medians, and the p of a two-sided Mann-Whitney U test."""
    from scipy.stats import mannwhitneyu

    return median(baseline) / median(horus), float(mannwhitneyu(baseline, horus).pvalue)


def summarise(
    workload: str, measure: str, records: int, baseline: Sequence[float], horus: Sequence[float]
) -> Row:
    spreads = spread(baseline), spread(horus)
    return Row(workload, measure, records, len(horus), *spreads, *compare(baseline, horus))
