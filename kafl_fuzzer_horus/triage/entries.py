"""What triage finds out about each bug: its best input, whether that reproduces, and its stack."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from kafl_fuzzer_horus.text import printable
from kafl_fuzzer_horus.triage.guest_code import GuestCode
from kafl_fuzzer_horus.triage.replay import Replayer
from kafl_fuzzer_horus.triage.stack import Call, calls, first_stack, locate

_INPUTS_TRIED = 5


class Finding(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def title(self) -> str: ...
    @property
    def input(self) -> Path: ...
    @property
    def log(self) -> Path | None: ...


class Entry(NamedTuple):
    finding: Finding
    log: str
    reproduces: bool | None = None  # None if it was not replayed
    now: str = ""  # the title that its replay gave
    stack: Sequence[Call] = ()


def saved_entry(findings: Sequence[Finding]) -> Entry:
    return _with_saved_log(_best_first(findings)[0])


def replayed_entry(runner: Replayer, findings: Sequence[Finding]) -> Entry:
    tried = {finding.input: finding for finding in _best_first(findings)[:_INPUTS_TRIED]}
    file, verdict = runner.reproduce(list(tried), findings[0].title)
    if verdict.title == findings[0].title:
        # The new log fits the symbols even if the kernel has been rebuilt.
        return Entry(tried[file], verdict.log, True, verdict.title)
    return _with_saved_log(tried[file])._replace(reproduces=False, now=verdict.title)


def with_stacks(entries: Sequence[Entry], code: GuestCode | None) -> list[Entry]:
    stacks = [first_stack(entry.log, entry.finding.title) for entry in entries]
    places = locate(code, (frame for stack in stacks for frame in stack)) if code else {}
    return [
        entry._replace(stack=list(calls(stack, places)))
        for entry, stack in zip(entries, stacks, strict=True)
    ]


def _best_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (not each.log, each.input.stat().st_size, each.id))


def _with_saved_log(finding: Finding) -> Entry:
    return Entry(finding, printable(finding.log.read_bytes()) if finding.log else "")
