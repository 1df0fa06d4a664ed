"""What a work directory holds about each input, and about the work done."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kafl_fuzzer_horus.vm.coverage import Edges
from kafl_fuzzer_horus.vm.executor import Outcome

KINDS = ("regular", "crash", "kasan", "timeout")

# An entry's state, by kAFL's names: before trimming and Redqueen; before the end of the
# deterministic stage; and past both.
INITIAL = "initial"
DETERMINISTIC = "deterministic"
FINAL = "final"


class Discovery(NamedTuple):
    """An input that a worker thinks is worth keeping."""

    kind: str
    data: bytes
    edges: Edges
    path: int
    cost: float
    parent: int  # 0 for a seed
    method: str
    starved: bool = False
    title: str = ""
    output: bytes = b""
    waits_long: bool = False
    # Of a finding: whether it recurs when run alone. None if nobody has tried.
    reproduces: bool | None = None
    survived: bool = False  # the run went on after this report or, if it is regular, after any
    guest: str = ""  # the fingerprint of the one that gave these edges; format 1 has none

    @classmethod
    def of(cls, outcome: Outcome, parent: int) -> "Discovery":
        data, method, edges, path, cost, starved, waits_long, survived, report, reproduces = outcome
        found = cls(
            "regular", data, edges, path, cost, parent, method, starved, waits_long=waits_long
        )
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


class Advanced(NamedTuple):
    """An entry has been through a stage, which may have trimmed it."""

    id: int
    state: str
    data: bytes | None = None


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
