"""A saved finding."""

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
