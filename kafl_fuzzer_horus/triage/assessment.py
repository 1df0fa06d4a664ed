"""What triage finds out about each bug: its best input, whether that reproduces, and its stack."""

from collections.abc import Sequence
from typing import NamedTuple

from kafl_fuzzer_horus.inputs.replayer import Replayer
from kafl_fuzzer_horus.reports.report import Report
from kafl_fuzzer_horus.target.guest_code import GuestCode
from kafl_fuzzer_horus.triage.reproduce import reproduce
from kafl_fuzzer_horus.triage.stack import Call, calls, locate
from kafl_fuzzer_horus.workdir.findings import Finding

_INPUTS_TRIED = 5


class Assessment(NamedTuple):
    finding: Finding
    report: Report
    reproduces: bool | None = None  # None if it was not replayed
    now: str = ""  # the title that its replay gave
    stack: Sequence[Call] = ()


def as_saved(findings: Sequence[Finding]) -> Assessment:
    finding = _best_first(findings)[0]
    return Assessment(finding, finding.saved_report())


def as_replayed(runner: Replayer, findings: Sequence[Finding]) -> Assessment:
    finding, same, others = reproduce(runner, _best_first(findings)[:_INPUTS_TRIED])
    # A new report fits the symbols even if the kernel has been rebuilt.
    now = same or (others[-1] if others else None)
    return Assessment(finding, same or finding.saved_report(), bool(same), now.title if now else "")


def with_stacks(assessments: Sequence[Assessment], code: GuestCode | None) -> list[Assessment]:
    stacks = [assessment.report.frames for assessment in assessments]
    places = locate(code, (frame for stack in stacks for frame in stack)) if code else {}
    return [
        assessment._replace(stack=list(calls(stack, places)))
        for assessment, stack in zip(assessments, stacks, strict=True)
    ]


def _best_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (not each.log, each.input.stat().st_size, each.id))
