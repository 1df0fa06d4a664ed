"""Finds the subcommand, and turns every expected failure into one message."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from kafl_fuzzer_horus.cli.options import add_command
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.text import printable

# Each is a module of this package with EXAMPLE, add_arguments() and run().
_COMMANDS = {
    "fuzz": "run a campaign",
    "status": "show a campaign's figures, running or ended",
    "gui": "watch a campaign's workers, coverage and findings in the terminal",
    "triage": "list a campaign's bugs, each with its stack and whether it reproduces",
    "replay": "run an input again and print its report, or check a fix",
    "minimize": "shrink a finding's input, or a corpus",
    "cov": "report the lines that a campaign covers, and where it is stuck",
    "plot": "draw edges and speed over time, for one campaign or several",
    "doctor": "say what this machine has and lacks, and what to do about it",
    "debug": "show an input's comparisons and what Redqueen makes of them",
    "bench": "measure Horus",
    "install-agent": "put the agent and your harnesses into a Linux source tree",
    "patch-nyx": "put Horus into your checkout of QEMU-Nyx",
    "pack": "pack a user-space harness, or modules, into an initramfs",
}

_QEMU_FLAGS = ("--qemu-base", "--qemu-serial", "--qemu-extra")
_EXAMPLE = "example:\n  kafl fuzz --horus --example planted -w work --abort-time 20s"


class _Parser(argparse.ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self._words = args
        return super().parse_known_args(args, namespace)

    def typed(self) -> dict[str, Any]:
        """What the last words said, without defaults. A repeatable flag copies `unset` to add."""
        unset: list[Any] = []
        args = argparse.Namespace(**{action.dest: unset for action in self._actions})
        self.parse_known_args(self._words, args)
        return {dest: value for dest, value in vars(args).items() if value is not unset}

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)} (see {self.prog} --help)\n")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version  # which every other command would wait for

        print(f"Horus {version('kafl-fuzzer-horus')}")
        parser.exit()


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = _parse(words)
        status = int(args.run(args))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (HorusError, OSError) as error:
        for line in [*getattr(error, "__notes__", []), f"kafl: error: {_describe(error)}"]:
            print(printable(line), file=sys.stderr)
        return 1
    return status


def _parse(words: list[str]) -> argparse.Namespace:
    words = _joined(words)
    # kAFL's engine brings a parser of its own, and config files that ours may refuse.
    fuzz = _Parser(prog="kafl fuzz", add_help=False, allow_abbrev=False, fromfile_prefix_chars="@")
    fuzz.add_argument("--engine")
    if words[:1] == ["fuzz"] and fuzz.parse_known_args(words)[0].engine == "upstream":
        from kafl_fuzzer_horus.cli import fuzz_upstream

        return fuzz_upstream.parse(fuzz, words[1:])
    args = _parser(words).parse_args(words)
    if "settle" in args:
        args.settle(args)
    return args


def _joined(words: list[str]) -> list[str]:
    """argparse would take QEMU's `-machine` for our `-m`."""
    joined: list[str] = []
    for word in words:
        joined.append(f"{joined.pop()}={word}" if joined and joined[-1] in _QEMU_FLAGS else word)
    return joined


def _parser(words: list[str]) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="kafl",
        description="Horus, a snapshot fuzzer for kernels.",
        epilog=_EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        fromfile_prefix_chars="@",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print Horus's version")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    first = words[0] if words else ""
    for name, summary in _COMMANDS.items():
        # Only the one in use is imported. A file of arguments may name any.
        if first == name or first.startswith("@"):
            module = import_module(f"{__package__}.{name.replace('-', '_')}")
            module.add_arguments(add_command(subparsers, name, module.run, summary, module.EXAMPLE))
        else:
            subparsers.add_parser(name, help=summary)
    return parser


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
