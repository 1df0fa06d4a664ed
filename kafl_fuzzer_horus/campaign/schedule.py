"""Which entry a worker takes next. Small, fast and rare inputs come first."""

from collections.abc import Iterable
from itertools import islice
from random import Random
from statistics import median

from kafl_fuzzer_horus.campaign.corpus import RUN_OVERHEAD, Corpus, Entry

_CONTESTANTS = 8
_NEWEST = 16
_PENDING_LOOKED_AT = 64
_FAVOUR = 8
_SAMPLED = 9
# Up to this many times the usual run, or these seconds, an entry is not slow.
_SLOW_FACTOR = 10
_SLOW_SECONDS = 0.001


class Schedule:
    """Each choice looks at a bounded number of entries, however large the corpus."""

    def __init__(self, corpus: Corpus, random: Random, worker: int) -> None:
        self._corpus = corpus
        self._random = random
        self._worker = worker

    def is_mine(self, number: int) -> bool:
        """One-off work is dealt out by number, so a new worker takes over a lost one's."""
        roster = self._corpus.roster
        return roster[number % len(roster)] == self._worker

    def next_import(self) -> int | None:
        return next(filter(self.is_mine, self._corpus.imports), None)

    def next_pending(self) -> Entry | None:
        pending = self._corpus.pending
        numbers = [*self._some_of_mine(pending), *self._some_of_mine(reversed(pending))]
        return max((pending[number] for number in numbers), key=self._urgency, default=None)

    def next_for_havoc(self) -> Entry:
        entries = self._corpus.entries
        contestants = self._random.choices(entries, k=_CONTESTANTS)
        contestants.append(self._random.choice(entries[-_NEWEST:]))
        return max(contestants, key=lambda entry: self._weight(entry) * self._random.random())

    def takes_turn(self, entry: Entry) -> bool:
        """A slow entry misses most of its turns, or it would hold up all the others."""
        if entry.runtime <= _SLOW_SECONDS:
            return True
        sample = self._random.choices(self._corpus.entries, k=_SAMPLED)
        affordable = _SLOW_FACTOR * median(each.runtime for each in sample)
        return self._random.random() < (affordable / entry.runtime) ** 2

    def partner(self) -> Entry:
        return self._random.choice(self._corpus.entries)

    def _some_of_mine(self, numbers: Iterable[int]) -> Iterable[int]:
        return islice(filter(self.is_mine, numbers), _PENDING_LOOKED_AT)

    def _urgency(self, entry: Entry) -> tuple[bool, float]:
        return entry.has_new_edge, self._weight(entry)

    def _weight(self, entry: Entry) -> float:
        favour = _FAVOUR if self._corpus.is_favoured(entry) else 1
        burden = (
            self._corpus.rivals(entry) * (entry.runtime + RUN_OVERHEAD) * (len(entry.data) + 64)
        )
        return float(favour / burden**0.25 / (1 + entry.rounds))
