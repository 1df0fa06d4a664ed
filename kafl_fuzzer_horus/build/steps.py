"""Running one long command of a build, with progress on stderr and its output in a log."""

import os
import re
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.text import Text

from kafl_fuzzer_horus.build.cache import cache_folder
from kafl_fuzzer_horus.errors import HorusError

_TAIL_LINES = 12
# A parallel build goes on for a while after its first error, so the tail alone may miss it.
_ERROR = re.compile(r"error:|undefined reference", re.IGNORECASE)
_ERROR_LINES = 8
_PLAIN_PROGRESS_SECONDS = 30


def build_jobs() -> int:
    """How many compilers to run at once."""
    return len(os.sched_getaffinity(0))


@contextmanager
def step(title: str) -> Iterator[Callable[[str], None]]:
    """Announces a piece of work. It yields a function that shows how far that has come."""
    console = Console(stderr=True, highlight=False, markup=False)
    started = last_shown = time.monotonic()

    def show(detail: str) -> None:
        nonlocal last_shown
        now = time.monotonic()
        progress = f"{title} ({now - started:.0f} s): {' '.join(detail.split())}"
        status.update(Text(progress, no_wrap=True, overflow="ellipsis"))
        if not console.is_terminal and now - last_shown >= _PLAIN_PROGRESS_SECONDS:
            console.print(progress, soft_wrap=True)
            last_shown = now

    if not console.is_terminal:
        console.print(f"{title} ...", soft_wrap=True)
    with console.status(Text(title)) as status:
        yield show
    console.print(f"{title}: done in {time.monotonic() - started:.0f} s", soft_wrap=True)


def run_step(
    title: str, command: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None = None
) -> None:
    """Run `command` with `env` added to the environment. The log is kept only if it fails."""
    tail: deque[str] = deque(maxlen=_TAIL_LINES)
    errors: list[str] = []
    with (
        step(title) as show,
        tempfile.NamedTemporaryFile("w", suffix=".log", dir=cache_folder("logs")) as log,
        _running(title, command, cwd, env or {}) as process,
    ):
        assert process.stdout is not None
        for line in process.stdout:
            log.write(line)
            tail.append(line.rstrip())
            if _ERROR.search(line):
                errors.append(line.rstrip())
            show(line)
        if process.wait() != 0:
            log.flush()
            kept = Path(log.name).with_suffix(".failed.log")
            kept.hardlink_to(log.name)
            shown = [error for error in errors[:_ERROR_LINES] if error not in tail] + list(tail)
            raise HorusError("\n".join([f"{title} failed. From {kept}:", *shown]))


@contextmanager
def _running(
    title: str, command: Sequence[str | Path], cwd: Path, env: Mapping[str, str]
) -> Iterator[subprocess.Popen[str]]:
    # The guard ends the whole process group when its pipe closes, even if we were killed.
    with subprocess.Popen(
        ["/bin/sh", "-c", "read line; kill 0"], stdin=subprocess.PIPE, process_group=0
    ) as guard:
        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env={**os.environ, **env},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                process_group=guard.pid,
            )
        except OSError as error:
            raise HorusError(f"{title} failed: {error.filename}: {error.strerror}") from error
        try:
            yield process
        finally:
            guard.communicate()
            process.communicate()
