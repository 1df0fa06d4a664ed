"""Saved findings, which make one bug for each title."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from kafl_fuzzer_horus.reports.report import Report, parse_report


class Finding(NamedTuple):
    id: int
    kind: str
    title: str
    input: Path
    log: Path | None
    guest: str = ""  # the fingerprint of the last one that gave it; format 1 has none
    reproduces: bool | None = None  # on that guest, when run alone

    def saved_report(self) -> Report:
        return parse_report(self.kind, b"", self.log.read_bytes() if self.log else b"")

    def is_same_bug(self, report: Report) -> bool:
        if self.guest or report.title == self.title:
            return report.title == self.title
        # Format 1 gave all hangs one title, and some other bugs another than they get now.
        retitled = parse_report(self.kind, self.title.encode(), b""), self.saved_report()
        is_hang = self.kind == report.kind == "timeout"
        return is_hang or any(report.title == each.title for each in retitled)


class Bug(NamedTuple):
    kind: str
    title: str
    hits: int  # runs that ended in it
    findings: list[Finding]  # oldest first


def group_bugs(findings: Iterable[Finding], hits: Mapping[str, int]) -> list[Bug]:
    """In the order in which they were found."""
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.kind, finding.title].append(finding)
    return [
        Bug(kind, title, max(hits.get(title, 0), len(members)), members)
        for (kind, title), members in groups.items()
    ]
