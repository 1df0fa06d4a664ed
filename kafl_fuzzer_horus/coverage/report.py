"""Writes coverage as lcov data, as lists, and as pages that need no server and run no script."""

import hashlib
import html
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path

from kafl_fuzzer_horus.coverage.lcov import lcov_record
from kafl_fuzzer_horus.coverage.lines import FileCoverage
from kafl_fuzzer_horus.coverage.measure import Coverage
from kafl_fuzzer_horus.coverage.stuck import BEHIND_MAX, Stuck
from kafl_fuzzer_horus.text import printable
from kafl_fuzzer_horus.workdir.report_files import (
    ADDRESSES,
    INDEX,
    LCOV,
    PAGES,
    STUCK,
    report_files,
)

_SOURCE_BYTES_MAX = 16 << 20
_STUCK_ON_INDEX = 15
_STYLE = """
:root { color-scheme: light dark; --ran: #2da44e30; --missed: #e5484d30; --rule: #8884 }
body { font: 15px/1.45 system-ui, sans-serif; margin: 1.5em auto; max-width: 82em; padding: 0 1em }
h1 { font-size: 1.4em; overflow-wrap: anywhere } h2 { font-size: 1.1em; margin-top: 1.6em }
a { color: #2f7fe0; text-decoration: none } summary { cursor: pointer }
table { border-collapse: collapse; width: 100% }
th { text-align: left; border-bottom: 1px solid var(--rule) }
td, th { padding: .1em .6em; vertical-align: top } tr:hover { background: #8882 }
.list td { overflow-wrap: anywhere } .list .number { white-space: nowrap }
.number { text-align: right; font-variant-numeric: tabular-nums } meter { width: 6em }
code, .source { font: 13px/1.4 ui-monospace, monospace }
.source td { padding: 0 .6em; white-space: pre-wrap } .source .number { width: 1%; opacity: .7 }
.source .number { white-space: nowrap }
.ran { background: var(--ran) } .missed { background: var(--missed) }
.stuck { background: #f5a52455 } :target { outline: 2px solid #2f7fe0; scroll-margin: 30vh }
"""


def stuck_line(stuck: Stuck, shorten: Callable[[str], str]) -> str:
    place = f" {shorten(stuck.place.file)}:{stuck.place.line}" if stuck.place else ""
    operands = f"  ({stuck.operands})" if stuck.operands else ""
    return f"{_behind(stuck):>6}  {stuck.name}{place}  {stuck.instruction}{operands}"


def write_report(
    folder: Path, coverage: Coverage, shorten: Callable[[str], str], source_root: Path | None
) -> int:
    """Returns how many source files could not be read."""
    sources = {name: _find_source(name, source_root) for name in coverage.files}
    for old in report_files(folder):
        old.unlink()
    pages = folder / PAGES
    pages.mkdir(parents=True, exist_ok=True)
    # First, because it marks the other files as ours.
    _write(folder / INDEX, _page("Coverage", _index(coverage, shorten)))
    records = (lcov_record(name, file, sources[name]) for name, file in coverage.files.items())
    _write(folder / LCOV, chain.from_iterable(records))
    _write(folder / STUCK, (printable(stuck_line(each, shorten)) for each in coverage.stuck))
    _write(folder / ADDRESSES, (f"{address:#x}" for address in sorted(coverage.executed)))
    for name, file in coverage.files.items():
        stuck = [each for each in coverage.stuck if each.place and each.place.file == name]
        body = _source_page(file, sources[name], stuck)
        _write(pages / _page_name(name), _page(shorten(name), body))
    return list(sources.values()).count(None)


def _write(file: Path, lines: Iterable[str]) -> None:
    file.write_text("".join(f"{line}\n" for line in lines), "utf-8", "surrogateescape")


def _find_source(name: str, root: Path | None) -> Path | None:
    """Under `root`, by the longest end of its path that is there; or else where it was compiled."""
    parts = Path(name.lstrip("/")).parts
    moved = [root.joinpath(*parts[start:]) for start in range(len(parts))] if root else []
    for file in [*moved, Path(name)]:
        if os.access(file, os.R_OK) and file.is_file() and file.stat().st_size < _SOURCE_BYTES_MAX:
            return file
    return None


def _page_name(name: str) -> str:
    stem = re.sub(r"[^\w.-]", "_", Path(name).name[:100], flags=re.ASCII)
    return f"{stem}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:12]}.html"


def _text(text: str) -> str:
    return html.escape(printable(text))


def _behind(stuck: Stuck) -> str:
    return f"{stuck.behind:,}" + "+" * (stuck.behind == BEHIND_MAX)


def _page(title: str, body: Iterable[str]) -> list[str]:
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    return [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width">',
        f"<title>{_text(title)}</title><style>{_STYLE}</style><h1>{_text(title)}</h1>",
        *body,
    ]


def _table(heads: Mapping[str, bool], rows: Iterable[Sequence[str]]) -> str:
    """`heads` says of each column whether it holds numbers. The cells are HTML."""
    styles = [' class="number"' * is_number for is_number in heads.values()]

    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}{s}>{cell}" for s, cell in zip(styles, cells, strict=True))

    lines = [row("th", heads), *(row("td", cells) for cells in rows)]
    return '<table class="list">' + "\n".join(lines) + "</table>"


def _share(part: int, whole: int) -> str:
    return f'{part:,} of {whole:,} <meter value="{part}" max="{whole}"></meter>'


def _index(coverage: Coverage, shorten: Callable[[str], str]) -> Iterable[str]:
    yield f"<p>{coverage.inputs:,} inputs reach {coverage.edges:,} edges"
    yield f"and {len(coverage.executed):,} instructions.</p>"
    if coverage.stuck:
        yield "<h2>Where the campaign is stuck</h2>"
        yield "<p>Comparisons that have only gone one way, by the instructions behind them.</p>"
        yield _stuck_table(coverage.stuck[:_STUCK_ON_INDEX], shorten)
    if rest := coverage.stuck[_STUCK_ON_INDEX:]:
        yield f"<details><summary>{len(rest)} more</summary>{_stuck_table(rest, shorten)}</details>"
    for heading, is_header in (("Source files", False), ("Code inlined from headers", True)):
        rows = [
            (
                f'<a href="source/{_page_name(name)}">{_text(shorten(name))}</a>',
                _share(file.covered(file.lines), len(file.lines)),
                _share(file.functions_covered, len(file.functions)),
            )
            for name, file in coverage.files.items()
            if name.endswith(".h") == is_header
        ]
        if rows:
            yield f"<h2>{heading}</h2>"
            yield _table({"File": False, "Lines": True, "Functions": True}, rows)
    functions = [
        (_text(function.name), _share(ran, len(body)))
        for listing in coverage.listings
        if not listing.places
        for function, body in listing.functions.items()
        if (ran := sum(each.address in coverage.executed for each in body))
    ]
    if functions:
        yield "<h2>Functions without line information</h2>"
        yield _table({"Function": False, "Instructions": True}, functions)


def _stuck_table(stuck: Sequence[Stuck], shorten: Callable[[str], str]) -> str:
    def where(each: Stuck) -> str:
        if not each.place:
            return _text(each.name)
        function, file, line = each.place
        link = f'<a href="source/{_page_name(file)}#L{line}">{_text(shorten(file))}:{line}</a>'
        return f"{link} {_text(function)}"

    heads = {"Behind": True, "Runs": True, "Where": False, "Comparison": False, "Operands": False}
    rows = (
        (
            _behind(each),
            f"{each.runs:,}",
            where(each),
            *(f"<code>{_text(text)}</code>" for text in (each.instruction, each.operands)),
        )
        for each in stuck
    )
    return _table(heads, rows)


def _source_page(file: FileCoverage, source: Path | None, stuck: list[Stuck]) -> Iterable[str]:
    yield f'<p><a href="../{INDEX}">All files</a> &middot; lines:'
    yield f"{_share(file.covered(file.lines), len(file.lines))} &middot;"
    yield '<span class="ran">ran</span> <span class="missed">never ran</span>'
    yield '<span class="stuck">stuck</span></p>'
    rows = [
        (
            f'<a href="#L{min(lines)}">{_text(function)}</a>',
            f"{file.calls(function):,}",
            _share(file.covered(lines), len(lines)),
        )
        for function, lines in sorted(file.functions.items(), key=lambda item: min(item[1]))
    ]
    yield _table({"Function": False, "Calls": True, "Lines": True}, rows)
    yield "<h2>Source</h2>"
    if not source:
        yield "<p>This file was not found: pass its tree to <code>--source</code>.</p>"
    text = dict(enumerate(printable(source.read_bytes()).split("\n"), 1)) if source else {}
    stuck_lines = {each.place.line for each in stuck if each.place}
    yield '<table class="source">'
    for number in sorted(text.keys() | file.lines.keys()):
        count = file.lines.get(number)
        state = {None: "", 0: "missed"}.get(count, "stuck" if number in stuck_lines else "ran")
        yield (
            f'<tr id="L{number}" class="{state}"><td class="number">{number}<td class="number">'
            f"{'' if count is None else f'{count:,}'}<td>{html.escape(text.get(number, ''))}"
        )
    yield "</table>"
