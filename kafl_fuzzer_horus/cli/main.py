"""Finds the subcommand, and turns every expected failure into one message."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.text import printable

# Each is a module of this package with add_parser(). Only the one in use is imported.
_COMMANDS = [
    *("fuzz", "status", "gui", "triage", "replay", "minimize", "cov", "plot", "doctor", "debug"),
    *("bench", "install-agent", "patch-nyx", "pack"),
]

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
    for command in words[:1] if words and words[0] in _COMMANDS else _COMMANDS:
        import_module(f"{__package__}.{command.replace('-', '_')}").add_parser(subparsers)
    return parser


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
