"""Whether a saved finding happens again."""

from collections.abc import Sequence
from typing import NamedTuple

from kafl_fuzzer_horus.inputs.replayer import Replayer, read_input
from kafl_fuzzer_horus.reports.report import Report
from kafl_fuzzer_horus.workdir.findings import Finding


class Attempt(NamedTuple):
    finding: Finding
    same: Report | None  # of its own bug
    others: list[Report]


def reproduce(runner: Replayer, findings: Sequence[Finding]) -> Attempt:
    """The first to give its bug again, or else the first to fail, or else the first."""
    attempts = []
    for finding in findings:
        reports = runner.run(read_input(finding.input, runner.vm.config))
        same = next(filter(finding.is_same_bug, reports), None)
        attempts.append(Attempt(finding, same, [each for each in reports if each is not same]))
        if same:
            return attempts[-1]
    return max(attempts, key=lambda each: bool(each.others))
