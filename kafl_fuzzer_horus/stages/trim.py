"""Trimming, which makes the later stages' work on an entry smaller."""

from kafl_fuzzer_horus.stages.entry import CorpusEntry
from kafl_fuzzer_horus.stages.stage import Stage


class Trim(Stage):
    name = "trim"

    def on_first_visit(self, entry: CorpusEntry, payload: bytes) -> None:
        context = self.context
        if not entry.starved:
            trimmed = context.format.trim(context.executor, payload, entry.path)
            if trimmed != payload:
                context.replace(entry, trimmed)
