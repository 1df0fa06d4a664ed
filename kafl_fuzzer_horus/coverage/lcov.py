"""Coverage in a form that both lcov 1 and lcov 2 accept.

lcov 1 cannot read a function's last line. Without one, lcov 2 takes a function to reach to the next
one, and insists that it was called exactly if a line in that span ran. It also insists that each
line exists, and that reports to be merged agree on where each function starts.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from kafl_fuzzer_horus.coverage.lines import FileCoverage

_NAME = re.compile(r"(\w+) *\(")


def lcov_record(name: str, file: FileCoverage, source: Path | None) -> Iterator[str]:
    text = source.read_bytes().splitlines() if source else []
    # addr2line gives some lines of a header the name of the file that includes it.
    lines = sorted(line for line in file.lines if not source or line <= len(text))
    if not lines:
        return
    starts = _starts(file, lines[-1], text)
    bounds = sorted(set(starts.values()))
    calls = {}
    for start, end in pairwise([*bounds, lines[-1] + 1]):
        span = lines[bisect_left(lines, start) : bisect_left(lines, end)]
        calls[start] = next(filter(None, (file.lines[line] for line in span)), 0)
    functions = sorted((start, function) for function, start in starts.items())
    yield from ("TN:", f"SF:{source or name}")
    yield from (f"FN:{start},{function}" for start, function in functions)
    yield from (f"FNDA:{calls[start]},{function}" for start, function in functions)
    yield f"FNF:{len(functions)}"
    yield f"FNH:{sum(bool(calls[start]) for start, _ in functions)}"
    # As with gcov, a function's first line counts its calls. lcov 2 needs that line.
    counts = calls | {line: file.lines[line] for line in lines}
    yield from (f"DA:{line},{count}" for line, count in sorted(counts.items()))
    yield from (f"LF:{len(counts)}", f"LH:{sum(map(bool, counts.values()))}", "end_of_record")


def _starts(file: FileCoverage, last_line: int, text: Sequence[bytes]) -> dict[str, int]:
    """By function, the line that defines it.

    Its first line with code will not do: that depends on its callers, and addr2line gives some
    lines of an inlined function the caller's name.
    """
    defined: dict[str, int] = {}
    others: dict[str, int] = {}
    definitions = dict(_definitions(text))
    for function, own in file.functions.items():
        for line in sorted(line for line in own if line <= last_line):
            start, names = definitions.get(line, (line, []))
            if function in names:
                defined.setdefault(function, start)
            else:
                # With a macro in the line, its text does not tell the name.
                is_plain = len(names) == 1 and not names[0].isupper()
                others.setdefault(names[0] if is_plain else function, start)
    return others | defined


def _definitions(text: Sequence[bytes]) -> Iterator[tuple[int, tuple[int, list[str]]]]:
    """For each line in a function: where that begins, and the names before parentheses there.

    In Linux's style, only its first and last lines are not indented.
    """
    current = None
    for number, line in enumerate((each.decode(errors="replace") for each in text), 1):
        if re.match(r"\w", line) and (names := _NAME.findall(line)):
            current = number, names
        if current:
            yield number, current
        if line.startswith("}") or re.match(r"\w.*[;}]$", line):
            current = None
