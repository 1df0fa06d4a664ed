"""What a campaign knows. The manager and each worker keep one, fed by the same records."""

from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

from kafl_fuzzer_horus.campaign.records import (
    INITIAL,
    KINDS,
    Accepted,
    Advanced,
    Discovery,
    Import,
    Imported,
    Lost,
    Roster,
    Shared,
    Tokens,
)
from kafl_fuzzer_horus.native import ffi, lib
from kafl_fuzzer_horus.vm.coverage import Edges, Novelty, SeenMap, edge_array, edge_indices

TITLES_MAX = 10_000

_BUCKETS = 8
_NATIVE = {"_ranks": "struct horus_edge_rank[]", "_won": "uint32_t[]"}
_OWN_EDGES_KEPT = 4
# What starting a run costs, in guest time; and a size below which smaller is no better.
RUN_OVERHEAD = 1e-6
_SIZE_FLOOR = 16


@dataclass(slots=True)
class Entry:
    """A regular input."""

    id: int
    position: int
    data: bytes
    path: int
    runtime: float
    level: int
    starved: bool
    has_new_edge: bool
    own_edges: list[int]  # some of those that it was the first to reach in this way
    state: str
    rounds: int = 0  # of havoc, in this process


class Corpus:
    def __init__(self, bitmap_size: int, workers: int) -> None:
        self.roster = list(range(workers))
        self.seen = {kind: SeenMap(bytearray(bitmap_size)) for kind in KINDS}
        self.entries: list[Entry] = []
        self.by_id: dict[int, Entry] = {}
        # Both are emptied from the front, which makes a plain dict ever slower to look into.
        self.pending: OrderedDict[int, Entry] = OrderedDict()
        self.imports: OrderedDict[int, bytes] = OrderedDict()
        self.tokens: dict[bytes, None] = {}
        self.titles: set[tuple[str, str]] = set()
        self.counts = dict.fromkeys(KINDS, 0)
        self.last_id = self.max_level = 0
        # Grows with a resume and with each lost worker, so that new ones make new mutants.
        self.epoch = 0
        self._ranks = ffi.new(_NATIVE["_ranks"], bitmap_size)
        # Each entry adds a bucket bit, which bounds their number.
        self._won = ffi.new(_NATIVE["_won"], bitmap_size * _BUCKETS)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {name: ffi.buffer(vars(self)[name])[:] for name in _NATIVE}

    def __setstate__(self, state: dict[str, Any]) -> None:
        arrays = {name: ffi.from_buffer(_NATIVE[name], bytearray(state[name])) for name in _NATIVE}
        vars(self).update(state | arrays)

    def is_news(self, discovery: Discovery) -> bool:
        if discovery.kind == "regular":
            return bool(self.seen["regular"].fresh(discovery.edges))
        if self.has_new_title(discovery) and len(self.titles) < TITLES_MAX:
            return True
        return self.has_new_edge(discovery.kind, discovery.edges)

    def has_new_title(self, found: Discovery) -> bool:
        return found.kind != "regular" and (found.kind, found.title) not in self.titles

    def has_new_edge(self, kind: str, edges: Edges) -> bool:
        seen = self.seen[kind]
        return not all(seen.buckets[index] for index in edge_indices(seen.fresh(edges)))

    def note_finding(self, discovery: Discovery) -> None:
        self.titles.add((discovery.kind, discovery.title))
        self.seen[discovery.kind].merge(discovery.edges)

    def apply(self, record: Shared) -> None:
        match record:
            case Accepted(number, discovery, state):
                self.last_id = max(self.last_id, number)
                self.counts[discovery.kind] += 1
                if discovery.kind == "regular":
                    self._add_entry(number, discovery, state)
                else:
                    self.note_finding(discovery)
            case Advanced(number, state, data):
                entry = self.by_id[number]
                entry.state, entry.data = state, entry.data if data is None else data
                self.pending.pop(number, None)
            case Tokens(tokens):
                self.tokens.update(dict.fromkeys(tokens))
            case Import(number, data):
                self.imports[number] = data
            case Imported(number):
                self.imports.pop(number, None)
            case Roster(workers):
                self.roster = workers
            case Lost():
                self.epoch += 1

    def is_favoured(self, entry: Entry) -> bool:
        """Whether it is the smallest and fastest way to some edge."""
        return bool(self._won[entry.position])

    def rivals(self, entry: Entry) -> int:
        """How many entries reach the rarest of its own edges."""
        return min((int(self._ranks[index].entries) for index in entry.own_edges), default=1)

    def level_below(self, parent: int) -> int:
        return self.by_id[parent].level + 1 if parent in self.by_id else 0

    def _add_entry(self, number: int, found: Discovery, state: str) -> None:
        seen = self.seen["regular"]
        own_edges = edge_indices(Edges(seen.fresh(found.edges)[: 4 * _OWN_EDGES_KEPT]))
        entry = Entry(
            id=number,
            position=len(self.entries) % len(self._won),
            data=found.data,
            path=found.path,
            runtime=found.runtime,
            level=self.level_below(found.parent),
            starved=found.starved,
            has_new_edge=seen.merge(found.edges) == Novelty.EDGE,
            own_edges=own_edges,
            state=state,
        )
        cost = (found.runtime + RUN_OVERHEAD) * max(len(found.data), _SIZE_FLOOR)
        lib.horus_rank_entry(self._ranks, self._won, entry.position, cost, *edge_array(found.edges))
        self.entries.append(entry)
        self.by_id[number] = entry
        self.max_level = max(self.max_level, entry.level)
        if state == INITIAL:
            self.pending[number] = entry
