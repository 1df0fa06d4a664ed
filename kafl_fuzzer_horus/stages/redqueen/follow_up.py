"""Follows edits through gates whose steps give no new coverage.

A loop that compares byte by byte shows one more byte after each edit. A value that is checked in
parts, with no branch between them, needs several edits at once.
"""

from collections import defaultdict
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from kafl_fuzzer_horus.stages.redqueen.repairing import RepairingRunner, TracedRun
from redqueen import Candidate, Encoding, Rank, analyse

_CANDIDATES_PER_STEP = 24
_RUNS_PER_TRACE = 4  # in cost, with its analysis
_BRANCHES_PER_STEP = 3
_NEXT_FIELD_GAP = 8
_REPEATS_MAX = 32  # of one edit, field after field: a loop that takes any number of digits
_TAIL = 32


class Step(NamedTuple):
    """Edits still to be made to a pair of coloured inputs."""

    sample: TracedRun
    reference: TracedRun
    edits: Sequence[Candidate]
    settled: range  # the span that this step and those before it wrote
    repeats: int = 0


class FollowUp:
    def __init__(self, runner: RepairingRunner, random: Random, executions: int) -> None:
        self._runner = runner
        self._random = random
        self._executions_left = executions

    def follow(
        self, sample: TracedRun, reference: TracedRun, starts: Sequence[Sequence[Candidate]]
    ) -> None:
        """Make each set of edits, then those that the comparisons behind it suggest."""
        steps = [Step(sample, reference, edits, _span(edits)) for edits in reversed(starts)]
        while steps and self._executions_left > 0:
            steps += reversed(self._take(steps.pop()))

    def _take(self, step: Step) -> list[Step]:
        sample = self._trace(step.sample, step.edits)
        if not sample.path or not sample.log.has_news(step.sample.log):
            return []
        reference = self._trace(step.reference, step.edits)
        candidates = analyse(
            sample.sample,
            reference.sample,
            max_size=self._runner.max_input,
            max_candidates=_CANDIDATES_PER_STEP,
            earlier=step.sample.log,
        ).candidates
        candidates = [each for each in candidates if each.rank < Rank.GUESS]
        self._executions_left -= len(candidates) // _RUNS_PER_TRACE
        paths = self._runner.run_batch((c.apply(sample.data) for c in candidates), "redq_mutate")

        last = step.edits[-1]
        site = step.sample.log.site(last.comparison)
        onward = [
            each
            for each in promising(candidates, paths, sample.path)
            if (gap := _gap(step.settled, each)) >= 0
            and (gap < _NEXT_FIELD_GAP or sample.log.site(each.comparison) == site)
            and _is_coloured(each, sample, reference)
        ]
        onward.sort(key=lambda each: (_gap(step.settled, each), each.rank))
        choices = [[each] for each in onward[:_BRANCHES_PER_STEP]]
        choices += joint_edits(sample, onward, dict(zip(candidates, paths, strict=True)))[:1]
        steps = [
            Step(
                sample,
                reference,
                edits,
                _span(edits, step.settled),
                step.repeats + 1 if edits[-1].inserted == last.inserted else 0,
            )
            for edits in choices
        ]
        return [each for each in steps if each.repeats < _REPEATS_MAX]

    def _trace(self, run: TracedRun, edits: Sequence[Candidate]) -> TracedRun:
        data = run.data
        for edit in edits:
            data = edit.apply(data)
        if _span(edits).stop >= len(data) and edits[-1].encoding != Encoding.INPUT_LENGTH:
            data = (data + self._random.randbytes(_TAIL))[: self._runner.max_input]
        self._executions_left -= 1
        return self._runner.trace(data, "redq_trace")


def promising(candidates: Sequence[Candidate], paths: Sequence[int], path: int) -> list[Candidate]:
    """Those that aim at equality, and near misses that took a path of their own."""
    taken = {0, path}
    chosen = []
    for candidate, new_path in zip(candidates, paths, strict=True):
        if new_path and (candidate.rank <= Rank.LIKELY or new_path not in taken):
            chosen.append(candidate)
        taken.add(new_path)
    return chosen


def joint_edits(
    sample: TracedRun, candidates: Sequence[Candidate], paths: dict[Candidate, int]
) -> list[list[Candidate]]:
    """Edits that changed nothing alone, joined: all the sure ones, then those of each site."""
    silent = [
        each
        for each in candidates
        if paths[each] == sample.path
        and each.rank <= Rank.LIKELY
        and each.removed == len(each.inserted)
    ]
    by_site = defaultdict(list)
    for each in silent:
        by_site[sample.log.site(each.comparison), each.encoding].append(each)
    groups = [[each for each in silent if each.rank == Rank.EXACT], *by_site.values()]
    joined = dict.fromkeys(tuple(_without_overlaps(group)) for group in groups)
    return [list(group) for group in joined if len(group) > 1]


def _without_overlaps(candidates: Sequence[Candidate]) -> list[Candidate]:
    written: set[int] = set()
    kept = []
    for each in candidates:
        if written.isdisjoint(span := _span([each])):
            written.update(span)
            kept.append(each)
    return kept


def _is_coloured(edit: Candidate, sample: TracedRun, reference: TracedRun) -> bool:
    """Bytes without a colour decide the path, so coverage already guides their edits."""
    span = slice(edit.offset, edit.offset + edit.removed)
    return sample.data[span] != reference.data[span]


def _span(edits: Sequence[Candidate], *others: range) -> range:
    spans = [range(each.offset, each.offset + len(each.inserted)) for each in edits] + [*others]
    return range(min(span.start for span in spans), max(span.stop for span in spans))


def _gap(span: range, edit: Candidate) -> int:
    """The bytes between the two; negative if they overlap."""
    return max(edit.offset - span.stop, span.start - edit.offset - len(edit.inserted))
