"""The files of a coverage report, told from others of the same names."""

import re
from pathlib import Path

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.input_files import read_start

INDEX = "index.html"
LCOV = "coverage.info"
STUCK = "stuck.txt"
ADDRESSES = "addresses.txt"
PAGES = "source"
# The index of every release has this in its style sheet.
_SIGNATURE = "--ran: #2da44e30"

_NAMES = (LCOV, STUCK, ADDRESSES, INDEX)
_PAGE_NAME = re.compile(r"[\w.-]*-[0-9a-f]{12}\.html")
_HEAD_BYTES = 4096


def report_files(folder: Path) -> list[Path]:
    """Those of the report that is in `folder`, if there is one. The index comes last."""
    index, pages = folder / INDEX, folder / PAGES
    if not (index.is_file() and _SIGNATURE.encode() in read_start(index, _HEAD_BYTES)):
        return []
    files = [] if pages.is_symlink() else list(pages.glob("*.html"))
    files = [file for file in files if _PAGE_NAME.fullmatch(file.name)]
    return files + [folder / name for name in _NAMES if (folder / name).is_file()]


def check_is_free(folder: Path) -> None:
    """A report replaces only an earlier report."""
    earlier = report_files(folder)
    for file in (folder / name for name in _NAMES):
        if file not in earlier and (file.is_symlink() or (file.exists() and file.stat().st_size)):
            raise HorusError(f"{file} is not from `kafl cov`, so it is left alone: pass another -o")
