"""The statistics of one measure."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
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
    return median(baseline) / median(horus), _mann_whitney_p(baseline, horus)


def _mann_whitney_p(first: Sequence[float], second: Sequence[float]) -> float:
    """By the normal approximation, which suits 20 rounds. Corrected for ties and continuity."""
    ordered = sorted(second)
    # The pairs in which `first` is larger. A tie counts as half.
    u = sum(bisect_left(ordered, each) + bisect_right(ordered, each) for each in first) / 2
    pairs, total = len(first) * len(second), len(first) + len(second)
    ties = sum(size**3 - size for size in Counter([*first, *second]).values())
    variance = pairs / 12 * (total + 1 - ties / (total * (total - 1)))
    distance = abs(u - pairs / 2) - 0.5
    return math.erfc(distance / math.sqrt(2 * variance)) if distance > 0 else 1.0


def summarise(
    workload: str, measure: str, records: int, baseline: Sequence[float], horus: Sequence[float]
) -> Row:
    spreads = spread(baseline), spread(horus)
    return Row(workload, measure, records, len(horus), *spreads, *compare(baseline, horus))
