"""The rules by which lcov 2 rejects a report. Debian 12 has only lcov 1, which checks few."""

import re
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

from kafl_fuzzer_horus.coverage.lcov import lcov_record
from kafl_fuzzer_horus.coverage.lines import FileCoverage

SOURCE = """\
static int first(int x)
{
	if (x)
		return 1;
	return 0;
}

int second(void)
{
	work();
	return first(2);
}
"""


def check(record):
    """Returns each function's first line and calls."""
    starts = {name: int(line) for line, name in re.findall(r"(?m)^FN:(\d+),(.+)", record)}
    calls = {name: int(count) for count, name in re.findall(r"(?m)^FNDA:(\d+),(.+)", record)}
    lines = {int(line): int(count) for line, count in re.findall(r"(?m)^DA:(\d+),(\d+)", record)}
    source = Path(re.search(r"(?m)^SF:(.+)", record)[1])
    assert starts.keys() == calls.keys() and set(starts.values()) <= lines.keys()
    assert 0 < min(lines) <= max(lines) <= len(source.read_bytes().splitlines())
    ends = dict(pairwise([*sorted(set(starts.values())), max(lines) + 1]))
    for name, start in starts.items():
        assert bool(calls[name]) == any(map(lines.get, range(start, ends[start]))), (source, name)
    totals = [len(calls), sum(map(bool, calls.values())), len(lines)]
    totals.append(sum(map(bool, lines.values())))
    assert re.findall(r"(?m)^(?:FN|L)[FH]:(\d+)", record) == list(map(str, totals))
    return {name: (start, calls[name]) for name, start in starts.items()}


def test_a_kernels_report(kafl, tmp_path):
    kafl("fuzz", "--horus", "--example", "x509", "-w", "work", "--abort-exec", 3000, timeout=1800)
    kafl("cov", "-w", "work")
    report = tmp_path / "work/coverage/coverage.info"
    functions = {}
    for record in report.read_text().split("end_of_record\n")[:-1]:
        if Path(re.search(r"(?m)^SF:(.+)", record)[1]).exists():
            functions |= check(record)
    assert functions["x509_cert_parse"][1] and len(functions) > 300
    done = subprocess.run(["lcov", "--summary", report], capture_output=True, text=True, check=True)
    assert "mismatch" not in done.stderr


def test_stray_lines_neither_move_a_function_nor_pass_the_end(tmp_path):
    (tmp_path / "a.c").write_text(SOURCE)

    def functions(lines, **own):
        file = FileCoverage(Counter(lines), own)
        return check("\n".join(lcov_record("a.c", file, tmp_path / "a.c")))

    lines = {3: 0, 4: 0, 5: 0, 10: 7, 11: 7, 99: 1}
    strays = functions(lines, first={3, 4, 5}, second={4, 10, 11}, of_a_header={99})
    assert strays == {"first": (1, 0), "second": (8, 7)}
    assert functions({5: 2}, a_caller={5}) == {"first": (1, 2)}
