"""Whole campaigns on one example: without Redqueen, with it over text, and with Horus."""

import csv
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kafl_fuzzer_horus.campaign.status import read_status
from kafl_fuzzer_horus.campaign.workdir import WorkDir
from kafl_fuzzer_horus.errors import HorusError

SETUPS = {"no Redqueen": [], "Redqueen over text": ["--redqueen"], "--horus": ["--horus"]}

_KAFL = "import sys; from kafl_fuzzer_horus.cli.main import main; sys.exit(main())"


@dataclass(frozen=True)
class Point:
    seconds: float
    execs: int
    edges: int


@dataclass(frozen=True)
class Campaign:
    setup: str
    seed: int
    execs_per_sec: int
    edges: int
    history: list[Point]


def run_campaigns(example: str, runs: int, seconds: float, folder: Path) -> Iterator[Campaign]:
    """The set-ups take turns, so that a change in the machine's load hits them all."""
    for seed in range(runs):
        for setup, flags in SETUPS.items():
            command = [sys.executable, "-c", _KAFL, "fuzz", "--example", example, *flags]
            command += ["-w", str(folder), "--purge", f"--seed={seed}", f"--abort-time={seconds}s"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                cause = done.stderr.strip().rpartition("kafl: error: ")[2]
                raise HorusError(f"the campaign with {setup} failed: {cause}")
            figures = read_status(WorkDir.existing(folder)).figures
            yield Campaign(setup, seed, figures.execs_per_sec, figures.edges, _history(folder))


def _history(folder: Path) -> list[Point]:
    with (folder / "stats.csv").open() as file:
        rows = csv.DictReader(file, delimiter=";", skipinitialspace=True)
        return [Point(float(row["#secs"]), int(row["exec"]), int(row["edges"])) for row in rows]
