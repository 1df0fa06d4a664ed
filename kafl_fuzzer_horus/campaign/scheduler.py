"""Shares time among kinds of work, by what each has lately found for its cost."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

_REMEMBERED_FINDS = 64
_PRIOR_FINDS = 2  # A few lucky ones change little.
_FACTOR_MAX = 4  # So no work is starved for good.
_COST_MIN = 1e-6  # So work that runs nothing cannot keep the turn.

Work = TypeVar("Work")


class Meter(Protocol):
    """Totals so far."""

    finds: float

    @property
    def cost(self) -> float: ...


@dataclass(slots=True)
class _Account:
    weight: float
    finds: float = 0  # lately
    cost: float = 0  # lately
    clock: float = 0  # It runs the slower, the larger the share.


class Scheduler(Generic[Work]):
    """Stride scheduling: the work whose clock is furthest behind comes next."""

    def __init__(self, weights: Mapping[Work, float], meter: Meter) -> None:
        self._accounts = {work: _Account(weight) for work, weight in weights.items() if weight}
        self._meter = meter

    def run_next(self, attempt: Callable[[Work], bool]) -> bool:
        """Tries each in turn, until `attempt` says that it had something to do."""
        cost, finds = self._meter.cost, self._meter.finds
        accounts = sorted(self._accounts.items(), key=lambda item: item[1].clock)
        for place, (work, account) in enumerate(accounts):
            if attempt(work):
                cost, now = max(self._meter.cost - cost, _COST_MIN), account.clock
                self._record(account, cost, self._meter.finds - finds)
                # Those that had nothing to do lose their turn, or they would save up time.
                for _, each in accounts[: place + 1]:
                    each.clock = now + cost / self._share(each)
                return True
        return False

    def _record(self, account: _Account, cost: float, finds: float) -> None:
        account.cost += cost
        account.finds += finds
        if finds:
            kept = _REMEMBERED_FINDS / (_REMEMBERED_FINDS + finds)
            for each in self._accounts.values():
                each.cost, each.finds = each.cost * kept, each.finds * kept

    def _share(self, account: _Account) -> float:
        finds = sum(each.finds for each in self._accounts.values())
        cost = sum(each.cost for each in self._accounts.values())
        expected = finds * account.cost / cost if cost else 0
        factor = (account.finds + _PRIOR_FINDS) / (expected + _PRIOR_FINDS)
        return account.weight * min(max(factor, 1 / _FACTOR_MAX), _FACTOR_MAX)
