"""`kafl gui`."""

import argparse
import os
import select
import signal
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live

from kafl_fuzzer_horus.cli.dashboard import dashboard
from kafl_fuzzer_horus.cli.options import add_workdir
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.watch import Watch

EXAMPLE = "kafl gui -w work"


_REFRESH_SECONDS = 0.5
_QUIT_KEYS = (b"q", b"Q", b"\x04", b"")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_workdir(parser)


def run(args: argparse.Namespace) -> int:
    watch = Watch(WorkDir.existing(args.workdir))
    # Titles come from the guest, so nothing in a string may be taken for markup.
    console = Console(markup=False, emoji=False, highlight=False)
    if not (sys.stdin.isatty() and sys.stdout.isatty()) or console.is_dumb_terminal:
        console.print(dashboard(watch.look(), console.width, None))
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _single_keys(), Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            live.update(dashboard(watch.look(), console.width, console.height), refresh=True)
            pressed, _, _ = select.select([sys.stdin], [], [], _REFRESH_SECONDS)
            if pressed and os.read(sys.stdin.fileno(), 1) in _QUIT_KEYS:
                return 0


@contextmanager
def _single_keys() -> Iterator[None]:
    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)
