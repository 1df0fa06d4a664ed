"""Saves what guests print, up to 16 MiB for a whole work directory."""

from pathlib import Path

from kafl_fuzzer_horus.workdir.own_files import own_logs

TOTAL_BYTES_MAX = 16 << 20
# The rest is kept for the logs of findings, so that a flood cannot crowd those out.
STREAM_BYTES_MAX = 8 << 20

# Nor can further inputs of known bugs.
_KNOWN_TITLES_BYTES_MAX = 2 << 20
_CUT_NOTICE = b"\n[the limit on guest logs is reached; the rest is not saved]\n"


class GuestLogs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._streams = self._findings = 0

    def count_saved(self) -> None:
        """For a resumed campaign."""
        sizes = {log: log.lstat().st_size for log in own_logs(self._folder)}
        self._streams = sum(size for log, size in sizes.items() if log.parent == self._folder)
        self._findings = sum(sizes.values()) - self._streams

    def append(self, stream: str, worker: int, text: bytes) -> None:
        room = STREAM_BYTES_MAX - len(_CUT_NOTICE) - self._streams
        if room < 0 or not text:
            return
        if len(text) > room:
            text = text[:room] + _CUT_NOTICE
        with (self._folder / f"{stream}_{worker:02d}.log").open("ab") as log:
            self._streams += log.write(text)

    def admit_finding(self, text: bytes, is_new_title: bool) -> bool:
        """Whether a finding's log still fits. If so, it is counted."""
        limit = TOTAL_BYTES_MAX - STREAM_BYTES_MAX if is_new_title else _KNOWN_TITLES_BYTES_MAX
        fits = self._findings + len(text) <= limit
        self._findings += len(text) * fits
        return fits
