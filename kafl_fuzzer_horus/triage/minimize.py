"""Makes a finding's input, or a corpus, as small as it can."""

import heapq
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import count
from operator import or_
from typing import NamedTuple

import numpy as np

from kafl_fuzzer_horus.inputs.replayer import Replayer
from kafl_fuzzer_horus.reports.report import Report
from kafl_fuzzer_horus.vm.conditions import Conditions
from kafl_fuzzer_horus.vm.coverage import edge_ids
from kafl_fuzzer_horus.vm.machine import VmAborted, VmLost

_QUICK_COST_LIMIT = 0.01
_SEARCH_ENTRIES_MAX = 1_000_000
_SEARCH_SETS_TRIED_MAX = 2_000_000


class OutOfTime(Exception):
    """The search stopped early. What it has given so far holds."""


class Cover(NamedTuple):
    inputs: list[bytes]
    edges: int
    failing: int  # inputs that crash or time out, which are left out


def shrink_finding(
    runner: Replayer, data: bytes, wanted: Report, seconds: float
) -> Iterator[bytes]:
    """Ever simpler inputs with the same kind and title."""
    deadline = time.monotonic() + seconds

    def is_same_by(run: Callable[[bytes], list[Report]], candidate: bytes) -> bool:
        if time.monotonic() > deadline:
            raise OutOfTime
        return any(
            (each.kind, each.title) == (wanted.kind, wanted.title) for each in run(candidate)
        )

    def search(run: Callable[[bytes], list[Report]]) -> Iterator[bytes]:
        load, save = runner.format.load, runner.format.save
        return map(save, runner.format.minimize(load(data), lambda p: is_same_by(run, save(p))))

    if wanted.kind == "timeout":
        # Each success would cost a whole timeout, so first go by where a short run has got to.
        *_, guess = data, *search(partial(_glance, runner))
        if guess != data and is_same_by(runner.run, guess):
            yield guess
            return
    yield from search(runner.run)


def _glance(runner: Replayer, data: bytes) -> list[Report]:
    vm = runner.vm
    with vm.under(Conditions(_QUICK_COST_LIMIT)):
        try:
            vm.run(runner.format.load(data))
        except (VmAborted, VmLost):
            vm.start()
            return []
    return vm.reports()


def cover_corpus(runner: Replayer, inputs: Iterable[bytes]) -> Cover:
    """Few of the inputs that together reach all of their edges."""
    by_size = sorted(inputs, key=len)
    # Batches are quick but give no edges, so only one input of each path runs alone.
    paths = runner.paths(by_size)
    firsts = {path: data for path, data in reversed(list(zip(paths, by_size, strict=True))) if path}
    numbers: dict[int, int] = defaultdict(count().__next__)  # by id
    smallest: dict[bytes, bytes] = {}  # by its edges' sorted numbers
    for data in sorted(firsts.values(), key=len):
        if runner.executor.run(runner.format.load(data), "replay"):
            edges = map(numbers.__getitem__, edge_ids(runner.vm.coverage.edges()))
            smallest.setdefault(np.sort(np.fromiter(edges, np.uint32)).tobytes(), data)
    sets = [np.frombuffer(edges, np.uint32) for edges in smallest]
    candidates = list(smallest.values())
    chosen = [candidates[index] for index in set_cover(sets, len(numbers))]
    return Cover(chosen, runner.executor.seen.edge_count, paths.count(0))


def set_cover(sets: Sequence[np.ndarray], universe: int) -> list[int]:
    """The fewest sets with the same union, or nearly so if that is too hard to work out."""
    greedy = _greedy_cover(sets, universe)
    if len(greedy) <= 2 or sum(map(len, sets)) > _SEARCH_ENTRIES_MAX:
        return greedy
    return _improved_cover(sets, greedy)


def _improved_cover(sets: Sequence[np.ndarray], best: list[int]) -> list[int]:
    """A bounded depth-first search, which tries each holder of the rarest missing member."""
    # Rare members get the low bits.
    bits = np.bincount(np.concatenate(sets)).argsort(kind="stable").argsort()
    masks = [sum(1 << bit for bit in bits[members].tolist()) for members in sets]

    def branches(missing: int, chosen: list[int]) -> Iterator[tuple[int, list[int]]]:
        rarest = missing & -missing
        holders = [index for index, mask in enumerate(masks) if mask & rarest]
        for index in sorted(holders, key=lambda index: -(missing & masks[index]).bit_count()):
            yield missing & ~masks[index], [*chosen, index]

    stack = [branches(reduce(or_, masks), [])]
    tried = 0
    while stack and tried < _SEARCH_SETS_TRIED_MAX:
        missing, chosen = next(stack[-1], (0, best))
        if missing and len(chosen) + 1 < len(best):
            stack.append(branches(missing, chosen))
            tried += len(sets)
        else:
            # Later branches gain no more than this one, so they are no better.
            stack.pop()
            if not missing and len(chosen) < len(best):
                best = sorted(chosen)
    return best


def _greedy_cover(sets: Sequence[np.ndarray], universe: int) -> list[int]:
    """Without any set that the others make needless. Earlier sets win ties."""
    holders = np.zeros(universe, np.int32)
    queue = [(-len(members), index) for index, members in enumerate(sets)]
    heapq.heapify(queue)
    chosen = []
    while queue:
        promised, index = heapq.heappop(queue)
        gain = len(sets[index]) - int(np.count_nonzero(holders[sets[index]]))
        if gain and gain == -promised:
            chosen.append(index)
            holders[sets[index]] += 1
        elif gain:
            heapq.heappush(queue, (-gain, index))
    needed = []
    for index in sorted(chosen, reverse=True):
        if holders[sets[index]].min() > 1:
            holders[sets[index]] -= 1
        else:
            needed.append(index)
    return needed[::-1]
