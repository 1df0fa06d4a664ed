"""What a work directory holds about each input, and about the work done."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kafl_fuzzer_horus.stages.entry import INITIAL
from kafl_fuzzer_horus.vm.conditions import Input
from kafl_fuzzer_horus.vm.coverage import Edges
from kafl_fuzzer_horus.vm.executor import Outcome

KINDS = ("regular", "crash", "kasan", "timeout")


class Discovery(NamedTuple):
    """An input that a worker thinks is worth keeping."""

    kind: str
    input: Input
    edges: Edges
    path: int
    cost: float
    parent: int  # 0 for a seed
    method: str
    starved: bool = False
    title: str = ""
    output: bytes = b""
    # Of a finding: whether it recurs when run alone. None if nobody has tried.
    reproduces: bool | None = None
    survived: bool = False  # the run went on after this report or, if it is regular, after any
    guest: str = ""  # the fingerprint of the one that gave these edges; format 1 has none

    @classmethod
    def of(cls, outcome: Outcome, parent: int) -> "Discovery":
        ran, method, edges, path, cost, starved, survived, report, reproduces = outcome
        found = cls("regular", ran, edges, path, cost, parent, method, starved)
        if not report:
            return found._replace(survived=survived)
        return found._replace(
            kind=report.kind,
            title=report.title,
            output=report.log.encode(),
            reproduces=reproduces,
            survived=survived and report.is_survivable,
        )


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
