"""Decides how much more time a mutant gets once it has met its cost limit.

It may be a slow input, a crash whose report takes long, a new hang or a known one. Proving a hang
takes the whole timeout, but the VM can say much sooner where a run spins or sleeps. If that is
where a known hang does, the run gets more time only now and then.
"""

from collections.abc import Callable

from kafl_fuzzer_horus.vm.coverage import Novelty, SeenMap
from kafl_fuzzer_horus.vm.machine import Vm
from kafl_fuzzer_horus.vm.share import Share

_LONGER = 64  # times the cost limit
_UNLIMITED = 0
_UNEXPLAINED = "timeout"
_PLACES_MAX = 1 << 16

# Runs the input with this cost limit, and says whether it timed out.
Rerun = Callable[[float], bool]


class Reruns:
    def __init__(self, vm: Vm) -> None:
        self._vm = vm
        self._hangs: set[str] = set()  # titles
        self._is_hang_at: dict[int, bool] = {}
        self._slow_edges, self._hang_edges = SeenMap(), SeenMap()
        # With the VM's own share, known hangs stay under a tenth.
        self._new_places = Share(0.02, advance=0.2)
        self._familiar = Share(0.03)
        self._known_hangs = Share(0.01)

    def note_hang(self, title: str) -> None:
        if title != _UNEXPLAINED:
            self._hangs.add(title)

    def pursue(self, rerun: Rerun, seen: SeenMap) -> None:
        """For the input of the VM's last run. `seen` has the edges of regular inputs."""
        vm = self._vm
        limit, place, edges = vm.conditions.cost_limit, vm.hang_place, vm.coverage.edges()
        is_hang = self._is_hang_at.get(place)
        if is_hang:
            edges = seen.fresh(edges, Novelty.EDGE)
        # Hit counts say nothing here: they depend on where the run was cut off.
        is_new = self._slow_edges.merge(edges) == Novelty.EDGE
        has_printed = vm.output.text() or vm.output.reports
        limits, payer = [limit, limit * _LONGER], None
        if has_printed and self._hang_edges.fresh(edges, Novelty.EDGE):
            del limits[0]
        elif is_new:
            pass
        elif is_hang is None and self._hangs and self._new_places.allows(vm.total_cost):
            payer = self._new_places
        elif self._familiar.allows(vm.total_cost, limits[1] if is_hang else 0):
            limits, payer = limits[1:], self._familiar
        else:
            vm.learn_hang(place if is_hang else 0)
            return
        self._note_place(place, bool(is_hang))
        if self._is_hang(rerun, limits if self._hangs else [], payer):
            self._hang_edges.merge(edges)
            self._note_place(place, True)
            vm.learn_hang(place)

    def _is_hang(self, rerun: Rerun, limits: list[float], payer: Share | None) -> bool:
        vm, titles = self._vm, []

        def times_out(limit: float) -> bool:
            before, has_timed_out = vm.total_cost, rerun(limit)
            if payer:
                payer.spend(vm.total_cost - before)
            if has_timed_out:
                titles.append(vm.reports()[-1].title)
            return has_timed_out

        for limit in limits:
            if not times_out(limit):
                return False
            if titles[-1] in self._hangs:
                # A loop that hangs for some inputs may only be long for others.
                if not self._known_hangs.allows(vm.total_cost, vm.timeout):
                    return True
                payer = self._known_hangs
                break
        known = set(self._hangs)
        if not times_out(_UNLIMITED):
            return False
        # A loop with long rounds is seen in its callees too.
        for title in titles if titles[-1] in known else titles[-1:]:
            self.note_hang(title)
        return True

    def _note_place(self, place: int, is_hang: bool) -> None:
        if place and (place in self._is_hang_at or len(self._is_hang_at) < _PLACES_MAX):
            self._is_hang_at[place] = is_hang
