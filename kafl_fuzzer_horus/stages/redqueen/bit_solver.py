"""Solves comparisons of shifted, masked, rotated, scaled or scattered fields, by experiment.

It finds the bytes that an operand depends on, flips each of their bits to see which bits of the
operands respond, and then flips those that cancel the difference. Carries only run upwards, so
each round settles at least the lowest wrong bit.
"""

from collections.abc import Iterable, Sequence

from kafl_fuzzer_horus.stages.redqueen.repairing import RepairingRunner, TracedRun
from redqueen import Comparison

_METHOD = "redq_mutate"
_BYTES_PER_COMPARISON = 10
_SEARCH_STEPS = 256

# The lowest bit of an effect on the operands -> that effect, and the input bits that cause it.
Levers = dict[int, tuple[int, frozenset[int]]]


class BitSolver:
    def __init__(self, runner: RepairingRunner, executions: int) -> None:
        self._runner = runner
        self._executions_left = executions

    def solve(
        self, sample: TracedRun, reference: TracedRun, unexplained: Iterable[Comparison]
    ) -> None:
        """A comparison that is begun is finished, which takes up to a few hundred executions."""
        for comparison in unexplained:
            if self._executions_left > 0:
                sample = self._solve_one(sample, reference, comparison)

    def _solve_one(
        self, sample: TracedRun, reference: TracedRun, comparison: Comparison
    ) -> TracedRun:
        """Try to make the operands equal, then one apart. Returns the run to go on from."""
        offsets = self._find_sources(sample, reference, comparison)
        levers = self._find_levers(sample, comparison, offsets)
        equal = self._steer(sample, comparison, levers, 0)
        reached = _operands(equal, comparison)
        if reached and reached[0] != reached[1] and len(offsets) > _BYTES_PER_COMPARISON:
            return sample  # a hash
        for distance in (1, -1):
            self._steer(equal if reached else sample, comparison, levers, distance)
        # With no branch behind this comparison, the next one needs it to stay solved.
        return equal if equal.path == sample.path else sample

    def _trace(self, data: bytes) -> TracedRun:
        self._executions_left -= 1
        return self._runner.trace(data, _METHOD)

    def _find_sources(
        self, sample: TracedRun, reference: TracedRun, comparison: Comparison
    ) -> list[int]:
        ours, theirs = sample.data, reference.data
        found: list[int] = []
        spans = [(0, len(ours))]
        for _ in range(_SEARCH_STEPS):
            if not spans or len(found) == _BYTES_PER_COMPARISON:
                break
            start, end = spans.pop()
            if ours[start:end] == theirs[start:end]:
                continue
            mixed = self._trace(ours[:start] + theirs[start:end] + ours[end:])
            if _operands(mixed, comparison) == _operands(sample, comparison):
                continue
            if end - start == 1:
                found.append(start)
            else:
                spans += [((start + end) // 2, end), (start, (start + end) // 2)]
        # A byte of which few bits count may be alike in both inputs, or have had no colour.
        around = {at + step for at in found for step in (-1, 0, 1)}
        return sorted(at for at in around if 0 <= at < len(ours))

    def _find_levers(
        self, sample: TracedRun, comparison: Comparison, offsets: Sequence[int]
    ) -> Levers:
        levers: Levers = {}
        duplicates = []
        before = _operands(sample, comparison)
        if not before:
            return levers
        for bit in (8 * offset + i for offset in offsets for i in range(8)):
            after = _operands(self._trace(_flip(sample.data, [bit])), comparison)
            if after and (effect := before[0] ^ before[1] ^ after[0] ^ after[1]):
                lever = (effect, frozenset([bit]))
                if levers.setdefault(_lowest_bit(effect), lever) != lever:
                    duplicates.append(lever)
        # Gaussian elimination makes levers for the remaining bits, as a CRC needs.
        for effect, bits in duplicates:
            while effect and (known := levers.get(_lowest_bit(effect))):
                effect, bits = effect ^ known[0], bits ^ known[1]
            if effect:
                levers[_lowest_bit(effect)] = (effect, bits)
        return levers

    def _steer(
        self, run: TracedRun, comparison: Comparison, levers: Levers, distance: int
    ) -> TracedRun:
        tried = {hash(run.data)}
        for _ in range(8 * comparison.width):
            operands = _operands(run, comparison)
            if not operands:
                break
            wrong = (operands[0] ^ (operands[1] + distance)) % 256**comparison.width
            flips: frozenset[int] = frozenset()
            while wrong:
                effect, bits = levers.get(_lowest_bit(wrong), (_lowest_bit(wrong), frozenset()))
                wrong, flips = wrong ^ effect, flips ^ bits
            data = _flip(run.data, flips)
            if hash(data) in tried:
                break
            tried.add(hash(data))
            run = self._trace(data)
        return run


def _operands(run: TracedRun, comparison: Comparison) -> tuple[int, int] | None:
    return run.log.integers(comparison.site, comparison.ordinal)


def _lowest_bit(value: int) -> int:
    return value & -value


def _flip(data: bytes, bits: Iterable[int]) -> bytes:
    flipped = bytearray(data)
    for bit in bits:
        flipped[bit // 8] ^= 1 << bit % 8
    return bytes(flipped)
