"""Finds an input's checksums by experiment, with no traced run.

1. Change each byte in turn. Those under one checksum fail alike: they are its *witnesses*.
2. Guess at sums whose range fits the witnesses.
3. Keep a guess if its repair gets a changed input past that failure, and a wrong value does not.
4. Start again with those repairs, which shows the checksums that are tested later.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from kafl_fuzzer_horus.native import lib
from kafl_fuzzer_horus.stages.checksums.guesses import balanced_sums, stored_sums, widened
from kafl_fuzzer_horus.stages.checksums.sums import Repairer, Sum
from kafl_fuzzer_horus.vm.runner import Runner

_METHOD = "checksum"
HEAD, TAIL = 768, 256  # the bytes of a long input that are changed
_PASSES = 4
_SUMS_MAX = 16
_FAILURES_PER_PASS = 8
_WITNESSES_MIN = 4
_HIDDEN_MAX = 32
_FIRST_TRIALS, _TRIALS = 4, 32
_PASSED_MIN = 0.7  # A length field is a witness too, but no repair makes up for it.
_FIELDS_MAX, _FIELDS_RECHECKED, _FIELD_TRIALS = 64, 8, 32
# What the worker spends, as a cost: on a byte that a search sums, and on setting up a trial.
_SEARCH_COST, _TRIAL_COST = 5e-9, 3e-5


class Examination:
    def __init__(self, runner: Runner, random: Random, data: bytes, path: int) -> None:
        self._runner, self._random, self._data, self._path = runner, random, data, path
        self.sums: list[Sum] = []
        self.own_cost = 0.0

    def adopt(self, sums: Sequence[Sum]) -> None:
        """Takes sums that hold in the input, unless they seem to do so by chance."""
        self.sums = list(sums[:_SUMS_MAX])
        for each in [each for each in self.sums if each.is_balanced or each.width == 1]:
            self.sums.remove(each)
            words = range(each.start, each.end - each.width + 1, each.width)
            others = self._some(words, _FIELDS_RECHECKED) if each.is_balanced else []
            if self._run([self._spoiled(self._data, each)]) == [self._path]:
                continue
            if fields := self._free_fields(each.at(*dict.fromkeys([*each.fields, *others]))):
                self.sums.append(each.at(*fields))

    def search(self) -> None:
        for _ in range(_PASSES):
            before = len(self.sums)
            failures = self._failures()
            marks = bytearray(len(self._data))
            for at in failures.pop(self._path, []):
                marks[at] = lib.HORUS_MARK_HARMLESS
            failures.pop(0, None)
            largest = sorted(failures.items(), key=lambda item: -len(item[1]))
            for failure, witnesses in largest[:_FAILURES_PER_PASS]:
                # A byte under a known sum may be a witness only through that sum's field.
                direct = [at for at in witnesses if not any(s.covers(at) for s in self.sums)]
                if not self._explain(failure, witnesses, marks) and direct != witnesses:
                    self._explain(failure, direct, marks)
            if len(self.sums) == before:
                return
            self._extend()

    def _failures(self) -> dict[int, list[int]]:
        """Offsets, by the path that a change there leads to."""
        repairer, size = self._repairer(), len(self._data)
        written = {each.fields[0] + i for each in repairer.sums for i in range(each.width)}
        ends = [*range(min(HEAD, size)), *range(max(HEAD, size - TAIL), size)]
        places = [at for at in ends if at not in written]
        inputs = (repairer.repair(_changed(self._data, at, b"\1")) for at in places)
        failures = defaultdict(list)
        for at, path in zip(places, self._runner.run_batch(inputs, _METHOD), strict=True):
            failures[path].append(at)
        return failures

    def _extend(self) -> None:
        """Another sum may have hidden the start of a range, as IP's does TCP's addresses."""
        for each in [each for each in self.sums if each.is_balanced]:
            if not any(other.covers(each.start - 1) for other in self.sums):
                continue
            self.sums.remove(each)
            starts = range(each.start, max(each.start - _HIDDEN_MAX, 0) - 1, -each.width)
            hidden = [_changed(self._data, at, b"\1") for at in range(starts[-1], each.start)]
            guesses = [each._replace(start=start) for start in starts]
            kept = [
                self._run([self._repairer(guess).repair(data) for data in hidden]).count(self._path)
                for guess in guesses
            ]
            self.sums.append(guesses[kept.index(max(kept))])

    def _explain(self, failure: int, witnesses: list[int], harmless: bytearray) -> bool:
        if len(witnesses) < _WITNESSES_MIN or len(self.sums) == _SUMS_MAX:
            return False
        marks = harmless.copy()
        for at in witnesses:
            marks[at] = lib.HORUS_MARK_WITNESS
        stored, work = stored_sums(self._data, bytes(marks))
        self.own_cost += _SEARCH_COST * work
        for guess in stored:
            if self._score(guess, failure, witnesses) >= _PASSED_MIN:
                self.sums.append(guess)
                return True
        # These differ only in their carries, so a wrong one passes many trials too.
        scores = {each: self._score(each, failure, witnesses) for each in balanced_sums(marks)}
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or scores[best] < _PASSED_MIN:
            return False
        best = widened(best, self._data, marks)
        best = best.at(*self._some(best.fields, _FIELDS_MAX))
        # None is free if a later checksum, still unknown, covers them all.
        self.sums.append(best.at(*self._free_fields(best) or best.fields))
        return True

    def _score(self, guess: Sum, failure: int, witnesses: list[int]) -> float:
        """The share of the trials that it passes, of those that come as far as the check."""
        passed: list[bool] = []
        for count in (_FIRST_TRIALS, _TRIALS):
            inputs = []
            for field in self._random.choices(guess.fields, k=count):
                repaired = self._trial(guess.at(field), witnesses)
                inputs += [repaired, self._spoiled(repaired, guess.at(field))]
            paths = self._run(inputs)
            pairs = zip(paths[::2], paths[1::2], strict=True)
            passed += [right != failure for right, wrong in pairs if wrong == failure]
            if sum(passed) < count / 4:
                return 0
        return sum(passed) / len(passed)

    def _free_fields(self, guess: Sum) -> list[int]:
        """Those in which a repair can bring back the input's own path."""
        fields = guess.fields * max(_FIELD_TRIALS // len(guess.fields), 3)
        # A whole word changes, or a field could pass of which only a part is free.
        words = range(guess.start, max(guess.end - guess.width, guess.start) + 1, guess.width)
        paths = self._run([self._trial(guess.at(at), words, guess.width) for at in fields])
        return sorted({at for at, path in zip(fields, paths, strict=True) if path == self._path})

    def _trial(self, guess: Sum, places: Sequence[int], size: int = 1) -> bytes:
        """The input with one of those places changed, and then repaired."""
        # A change to the field itself would just be undone.
        others = (at for at in self._draws(places) if not 0 <= at - guess.fields[0] < guess.width)
        changed = _changed(self._data, next(others, places[0]), self._noise(size))
        return self._repairer(guess).repair(changed)

    def _spoiled(self, data: bytes, guess: Sum) -> bytes:
        """With this sum wrong, and the known ones right."""
        return self._repairer().repair(_changed(data, guess.fields[0], self._noise(guess.width)))

    def _repairer(self, *more: Sum) -> Repairer:
        self.own_cost += _TRIAL_COST
        return Repairer(self._data, [*self.sums, *more], self._random)

    def _run(self, inputs: list[bytes]) -> list[int]:
        return self._runner.run_batch(inputs, _METHOD)

    def _draws(self, places: Sequence[int]) -> Iterator[int]:
        return (self._random.choice(places) for _ in range(_TRIALS))

    def _some(self, places: Sequence[int], limit: int) -> list[int]:
        return self._random.sample(places, min(len(places), limit))

    def _noise(self, size: int) -> bytes:
        return bytes(self._random.randint(1, 255) for _ in range(size))


def _changed(data: bytes, at: int, noise: bytes) -> bytes:
    end = at + len(noise)
    return data[:at] + bytes(a ^ b for a, b in zip(data[at:end], noise, strict=True)) + data[end:]
