"""Findings, grouped into one bug for each title."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from kafl_fuzzer_horus.workdir.findings import Finding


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
