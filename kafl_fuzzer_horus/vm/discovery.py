"""The one record of an input that is worth keeping, from its run to the disk."""

from typing import NamedTuple, Self

from kafl_fuzzer_horus.reports.report import Report
from kafl_fuzzer_horus.vm.conditions import Input
from kafl_fuzzer_horus.vm.coverage import Edges


class Discovery(NamedTuple):
    """A run gives one for each bug that it meets, and one more if it ends well and is new."""

    kind: str
    input: Input
    edges: Edges
    path: int
    cost: float
    method: str
    starved: bool = False
    survived: bool = False  # the run went on after this report or, if it is regular, after any
    parent: int = 0  # 0 for a seed
    guest: str = ""  # the fingerprint of the one that gave these edges; format 1 has none
    # Of a finding.
    title: str = ""
    report: Report | None = None  # until its log is saved
    reproduces: bool | None = None  # when run alone; None if nobody has tried

    def with_report(self, report: Report, reproduces: bool = True) -> Self:
        return self._replace(
            kind=report.kind,
            survived=self.survived and report.is_survivable,
            title=report.title,
            report=report,
            reproduces=reproduces,
        )
