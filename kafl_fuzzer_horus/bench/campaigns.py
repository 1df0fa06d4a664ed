"""Whole campaigns, run and read back as a user would."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.history import Moment, read_history
from kafl_fuzzer_horus.workdir.status import read_figures

OWN_COMMAND = (sys.executable, "-m", "kafl_fuzzer_horus")
HORUS = "--horus"
KAFL = "kAFL engine"
KAFL_FLAGS = ["--engine=upstream", "--redqueen"]
REDQUEEN_SETUPS = {
    "no Redqueen": ["--no-redqueen"],
    "Redqueen over text": ["--redqueen"],
    HORUS: [HORUS],
}
ENGINE_SETUPS = {KAFL: KAFL_FLAGS, HORUS: [HORUS]}


@dataclass(frozen=True)
class Campaign:
    setup: str
    seed: int
    execs_per_sec: int
    edges: int
    history: list[Moment]

    def seconds_to(self, edges: float) -> float:
        """Infinite if it never had as many."""
        return next((each.seconds for each in self.history if each.edges >= edges), float("inf"))


def without_user_settings(folder: Path) -> dict[str, str]:
    """The environment for a command that runs in `folder`."""
    variables = {name: text for name, text in os.environ.items() if not name.startswith("KAFL_")}
    return variables | {"XDG_CONFIG_HOME": str(folder)}


def run_kafl(arguments: Sequence[str], folder: Path) -> str:
    """Returns what the command printed. The user's own settings are kept from it."""
    command, variables = [*OWN_COMMAND, *arguments], without_user_settings(folder)
    done = subprocess.run(
        command, cwd=folder, env=variables, capture_output=True, text=True, check=False
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("kafl: error: ")[2]
        raise HorusError(f"kafl {shlex.join(arguments)} failed: {cause}")
    return done.stdout


def run_campaign(
    setup: str, flags: Sequence[str], seed: int, seconds: float, folder: Path
) -> Campaign:
    workdir = folder / "work"
    limits = [f"--seed={seed}", f"--abort-time={seconds}s"]
    run_kafl(["fuzz", "-p1", *flags, "--purge", "-w", str(workdir), *limits], folder)
    figures = read_figures(WorkDir.existing(workdir))
    return Campaign(setup, seed, figures.execs_per_sec, figures.edges, read_history(workdir))


def run_campaigns(
    example: str,
    setups: Mapping[str, Sequence[str]],
    seconds: Mapping[str, float],
    runs: int,
    folder: Path,
) -> Iterator[Campaign]:
    """The set-ups take turns, so that a change in the machine's load hits them all."""
    for seed in range(runs):
        for setup, flags in setups.items():
            yield run_campaign(setup, ["--example", example, *flags], seed, seconds[setup], folder)
