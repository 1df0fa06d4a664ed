"""What a work directory holds about each input, and about the work done."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kafl_fuzzer_horus.stages.entry import INITIAL
from kafl_fuzzer_horus.vm.coverage import Edges
from kafl_fuzzer_horus.vm.discovery import Discovery

KINDS = ("regular", "crash", "kasan", "timeout")


class Accepted(NamedTuple):
    """A discovery that is now on disk."""

    id: int
    discovery: Discovery
    state: str = INITIAL


class Trimmed(NamedTuple):
    """An entry has a new payload, which takes the same path."""

    id: int
    payload: bytes
    cost: float
    edges: Edges


class Advanced(NamedTuple):
    id: int
    state: str


@dataclass
class Counters:
    """One worker process's totals."""

    execs: int = 0
    timeouts: int = 0
    restarts: int = 0
    traced: int = 0
    dropped: int = 0
    capped: int = 0
    hits: Counter[str] = field(default_factory=Counter)  # crashes and timeouts, by title

    def __add__(self, other: "Counters") -> "Counters":
        return Counters.total([self, other])

    @staticmethod
    def total(parts: Sequence["Counters"]) -> "Counters":
        total = Counters()
        for name in vars(total).keys() - {"hits"}:
            setattr(total, name, sum(getattr(part, name) for part in parts))
        for part in parts:
            total.hits.update(part.hits)
        return total
