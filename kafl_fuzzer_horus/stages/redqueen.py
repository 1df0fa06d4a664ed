"""The Redqueen stage: colour an input, trace it, and try the edits that its comparisons suggest."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from kafl_fuzzer_horus.stages.bit_solver import BitSolver
from kafl_fuzzer_horus.stages.checksums import ChecksumFinder
from kafl_fuzzer_horus.stages.colouring import colour, colour_with_digits
from kafl_fuzzer_horus.stages.follow_up import FollowUp, joint_edits, promising
from kafl_fuzzer_horus.stages.repairing import RepairingTarget, Run
from kafl_fuzzer_horus.stages.target import Target
from redqueen import NUMBERS_AS_TEXT, Analysis, Candidate, Checksums, analyse

_CANDIDATES_MAX = 2048
_JOINT_EDITS_MAX = 16
_PADDING = 32
_PADDED_SIZE_MIN = 128
_HISTORY_MAX = 1 << 18
_EAGER_SOLVER_TRIES = 2


class Quota(NamedTuple):
    """Related inputs suggest mostly the same edits, so few of those are tried again."""

    familiar: int
    total: int


_RUN = Quota(familiar=192, total=1024)
_NUMBERS = Quota(familiar=16, total=64)
_FOLLOWED = Quota(familiar=32, total=128)


class Inspection(NamedTuple):
    target: RepairingTarget
    checksums: Checksums
    original: Run  # padded, if the target takes no notice
    sample: Run
    reference: Run
    analysis: Analysis


class RedqueenStage:
    def __init__(self, target: Target, seed: int) -> None:
        self._target = target
        self._random = Random(seed)
        self._checksum_finder = ChecksumFinder(target, self._random)
        self._history: Counter[int] = Counter()

    def run(self, data: bytes) -> Sequence[bytes]:
        """Put `data` through the whole stage. Returns constants for the havoc dictionary."""
        if len(self._history) > _HISTORY_MAX:
            self._history.clear()
        inspection = self.inspect(data)
        if not inspection.original.path:
            return []
        self._try_candidates(inspection)
        self._try_numbers(inspection)
        self._solve_puzzles(inspection)
        return inspection.analysis.constants

    def checksums(self, data: bytes) -> Checksums:
        """What must be repaired in mutants of `data`."""
        return self._checksum_finder.find(data)[0]

    def inspect(self, data: bytes) -> Inspection:
        """Colour and analyse `data`, but try no candidate."""
        checksums, original = self._checksum_finder.find(data)
        target = RepairingTarget(self._target, checksums)
        sample = reference = original
        if original.path:
            original = _pad(target, original)
            sample, reference = colour(target, original, self._random)
        analysis = analyse(
            sample.sample,
            reference.sample,
            max_size=target.max_input,
            max_candidates=_CANDIDATES_MAX,
        )
        return Inspection(target, checksums, original, sample, reference, analysis)

    def _try_candidates(self, inspection: Inspection) -> None:
        target, _, original, sample, reference, analysis = inspection
        candidates = self._least_tried(sample, analysis.candidates, _RUN)
        # The original may already pass checks further on, which colouring would have undone.
        inputs = [each.apply((sample if each.computed else original).data) for each in candidates]
        paths = target.run_batch(inputs, "redq_mutate")

        follow_up = FollowUp(target, self._random)
        joined = joint_edits(sample, candidates, dict(zip(candidates, paths, strict=True)))
        for edits in joined[:_JOINT_EDITS_MAX]:
            follow_up.follow(sample, reference, edits)
        for each in self._least_tried(sample, promising(candidates, paths, sample.path), _FOLLOWED):
            follow_up.follow(sample, reference, [each])

    def _try_numbers(self, inspection: Inspection) -> None:
        target, _, original, coloured, *_ = inspection
        for sample, reference in colour_with_digits(target, original, coloured, self._random):
            analysis = analyse(
                sample.sample, reference.sample, max_size=target.max_input, earlier=coloured.log
            )
            numbers = [each for each in analysis.candidates if each.encoding in NUMBERS_AS_TEXT]
            numbers = self._least_tried(sample, numbers, _NUMBERS)
            target.run_batch([each.apply(sample.data) for each in numbers], "redq_mutate")

    def _least_tried(self, run: Run, candidates: list[Candidate], quota: Quota) -> list[Candidate]:
        keyed = [
            (hash((quota, run.log.site(each.comparison), each.offset, _number(each))), each)
            for each in candidates
        ]
        keyed.sort(key=lambda pair: self._history[pair[0]])
        fresh = sum(not self._history[key] for key, _ in keyed)
        keyed = keyed[: min(fresh + quota.familiar, quota.total)]
        self._history.update(key for key, _ in keyed)
        return sorted((each for _, each in keyed), key=lambda each: each.rank)

    def _solve_puzzles(self, inspection: Inspection) -> None:
        solver = BitSolver(inspection.target)
        sample = inspection.sample
        for index in inspection.analysis.puzzles:
            if solver.exhausted:
                break
            puzzle = inspection.sample.log[index]
            # A shared helper compares many constants at one site.
            theirs = inspection.reference.log.integers(puzzle.site, puzzle.ordinal) or ()
            key = hash((puzzle.site, *sorted({puzzle.left, puzzle.right}.intersection(theirs))))
            self._history[key] += 1
            sightings = self._history[key]
            if sightings <= _EAGER_SOLVER_TRIES or _is_power_of_four(sightings):
                sample = solver.solve(sample, inspection.reference, puzzle)


def _pad(target: RepairingTarget, run: Run) -> Run:
    """Give room to fields that the target reads past the end of the input."""
    size = min(max(len(run.data) + _PADDING, _PADDED_SIZE_MIN), target.max_input)
    padded = target.trace(run.data.ljust(size, b"\0"), "redq_color")
    return padded if padded.path == run.path else run


def _number(candidate: Candidate) -> int:
    """Unlike that of bytes, an integer's hash is the same in every process."""
    return int.from_bytes(candidate.inserted + b"\1", "little")


def _is_power_of_four(number: int) -> bool:
    return number.bit_count() == 1 and number.bit_length() % 2 == 1
