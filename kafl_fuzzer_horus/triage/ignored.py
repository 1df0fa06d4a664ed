"""The findings that --ignore names."""

from collections.abc import Sequence

from kafl_fuzzer_horus.triage.report import title
from kafl_fuzzer_horus.vm.output import Listener

# Reports after which a kernel carries on.
_SURVIVABLE = ("WARNING", "UBSAN", "KASAN")


class IgnoredTitles(Listener):
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts

    def is_ignored(self, name: str) -> bool:
        return any(text in name for text in self._texts)

    def forgives(self, output: bytes | bytearray) -> bool:
        if not self._texts:
            return False
        name = title("crash", b"", bytes(output))
        return name.startswith(_SURVIVABLE) and self.is_ignored(name)
