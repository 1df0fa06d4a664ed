"""A limit on work that is of no use on most targets."""

from kafl_fuzzer_horus.vm.executor import Executor
from kafl_fuzzer_horus.vm.share import Share

_SHARE = 0.015
_GRANT = 0.05  # a cost


class Budget:
    """A small share of the campaign's cost, plus a grant at the start and for each success.

    Only work that does not pay is charged.
    """

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._share = Share(_SHARE, advance=_GRANT)

    def covers(self, cost: float = 0) -> bool:
        return self._share.allows(self._executor.cost, cost)

    def spend(self, cost: float, has_paid: bool) -> None:
        self._share.spend(-_GRANT if has_paid else cost)
