"""The statistics of one measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import quantiles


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
    ratio: float  # of the medians: baseline / Horus
    p: float  # two-sided Mann-Whitney U test


def summarise(
    workload: str, measure: str, records: int, baseline: Sequence[float], horus: Sequence[float]
) -> Row:
    from scipy.stats import mannwhitneyu

    theirs, ours = Spread(*quantiles(baseline)), Spread(*quantiles(horus))
    p = float(mannwhitneyu(baseline, horus).pvalue)
    return Row(workload, measure, records, len(horus), theirs, ours, theirs.median / ours.median, p)
