"""Tries a campaign elsewhere before --purge, because kAFL writes its files from the start."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.native import lib
from kafl_fuzzer_horus.text import one_line
from kafl_fuzzer_horus.vm.memory_file import MemoryFile
from kafl_fuzzer_horus.workdir.folder import WorkDir

_POLL_SECONDS = 0.1
_CAUSE_BYTES = 4096


def check_campaign_runs(words: Sequence[str]) -> None:
    """Runs `kafl fuzz` with these words until it has saved a regular input. Raises if it ends."""
    output = MemoryFile("trial")
    with TemporaryDirectory(prefix="horus-trial-") as folder:
        trial = WorkDir(Path(folder))
        with subprocess.Popen(
            [sys.executable, "-m", "kafl_fuzzer_horus", "fuzz", *words, "-w", folder],
            stdout=output.fd,
            stderr=output.fd,
            preexec_fn=partial(lib.horus_die_with, os.getpid()),
        ) as campaign:
            try:
                while campaign.poll() is None and not trial.numbers("regular"):
                    with suppress(subprocess.TimeoutExpired):
                        campaign.wait(_POLL_SECONDS)
            finally:
                campaign.terminate()
        if not trial.numbers("regular"):
            said, marker, cause = output.tail(_CAUSE_BYTES).rpartition(b"kafl: error: ")
            error = HorusError(one_line(cause) if marker else "no input gave any coverage")
            error.add_note(said.decode(errors="replace") + "The earlier campaign is not purged.")
            raise error
