"""The findings that --ignore names."""

from collections.abc import Sequence

from kafl_fuzzer_horus.reports.report import parse_report
from kafl_fuzzer_horus.vm.output import Listener


class IgnoredTitles(Listener):
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts

    def is_ignored(self, name: str) -> bool:
        return any(text in name for text in self._texts)

    def ignores(self, output: bytes | bytearray) -> bool:
        if not self._texts:
            return False
        report = parse_report("crash", b"", bytes(output))
        return report.is_survivable and self.is_ignored(report.title)
