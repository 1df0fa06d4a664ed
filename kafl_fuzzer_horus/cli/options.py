"""The pieces that the commands' arguments are made of."""

import argparse
import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from kafl_fuzzer_horus.cli import config
from kafl_fuzzer_horus.cli.config import Values
from kafl_fuzzer_horus.workdir.folder import default_workdir

Settle = Callable[[argparse.ArgumentParser, argparse.Namespace, Values, Values], None]

_EARLY_KEYS = ("workdir", "work_dir", "resume")  # They say which other settings count.
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


def add_command(
    subparsers: Any, name: str, run: Callable[[argparse.Namespace], int], summary: str, example: str
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = subparsers.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"example:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.set_defaults(run=run)
    return parser


def add_workdir(
    parser: argparse.ArgumentParser,
    settings: Settle | None = None,
    action: str | type[argparse.Action] = "store",
) -> None:
    """`settings` sets the defaults of the other flags."""
    parser.set_defaults(configure=partial(_configure, parser, settings))
    parser.add_argument(
        "-w",
        "--workdir",
        "--work-dir",
        action=action,
        type=path,
        default=default_workdir(),
        metavar="DIR",
        help="the campaign's work directory (default: %(default)s)",
    )


def add_refused(parser: argparse.ArgumentParser, flag: str, reason: str, dest: str = "") -> None:
    """One of kAFL's flags that we cannot honour."""
    parser.add_argument(
        flag, action=_Refused, nargs="?", const=reason, dest=dest or None, help=argparse.SUPPRESS
    )


def add_unused(parser: argparse.ArgumentParser, flag: str) -> None:
    """One of kAFL's flags that only says where a tool is, which Horus never runs."""
    parser.add_argument(flag, action=_Unused, help=argparse.SUPPRESS)


class _Unused(argparse.Action):
    is_unused = True

    def __call__(self, *_: Any) -> None:
        pass


class _Refused(argparse.Action):
    @property
    def refusal(self) -> str:
        return f"{self.option_strings[0]} is not supported: {self.const}"

    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        parser.error(self.refusal)


def _configure(
    parser: argparse.ArgumentParser,
    settings: Settle | None,
    parse_again: Callable[[], argparse.Namespace],
) -> None:
    files, variables = config.user_values()
    early = {key: value for key, value in (files | variables).items() if key in _EARLY_KEYS}
    config.apply(parser, early)
    if settings:
        settings(parser, parse_again(), files, variables)


def path(text: str) -> Path:
    """As it is written, but for the `~/` that a shell leaves in `--flag=~/file`."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    is_in_home = text.startswith("~/") and not Path("~").exists()
    return (Path(text).expanduser() if is_in_home else Path(text)).absolute()


def title_text(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("empty text would match every title")
    return text


def integer(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        try:
            return _within(int(text, 16 if text.lower().startswith("0x") else 10), low, high, text)
        except ValueError:
            raise argparse.ArgumentTypeError(f"'{text}' is not a whole number") from None

    return parse


def duration(bare_unit: str, high: float = 1e9, low: float = 1e-6) -> Callable[[str], float]:
    """Gives seconds."""

    def parse(text: str) -> float:
        match = re.fullmatch(r"(\d+\.?\d*(?:e-?\d+)?|\.\d+) ?(ms|[smhd])?", text.strip().lower())
        if not match:
            raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 30s, 5m or 2h")
        seconds = float(match[1]) * _SECONDS[match[2] or bare_unit]
        if not low <= seconds <= high:
            raise argparse.ArgumentTypeError(f"'{text}' is not from {low:g} to {high:g} seconds")
        return seconds

    return parse


def size(low: int, high: int, bare_unit: int = 1) -> Callable[[str], int]:
    """Gives a number of `bare_unit`s, as do the bounds."""

    def parse(text: str) -> int:
        match = re.fullmatch(r"(0x[0-9a-f]+|\d+) ?(?:([kmg])(?:i?b)?)?", text.strip().lower())
        if not match:
            raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 4096, 128K or 2G")
        number = int(match[1], 16 if "x" in match[1] else 10)
        return _within(
            math.ceil(number * _BYTES.get(match[2], bare_unit) / bare_unit), low, high, text
        )

    return parse


def address_range(text: str) -> tuple[int, int]:
    try:
        start, end = (int(bound, 16) for bound in text.split("-"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not START-END in hex") from None
    if not 0 <= start < end < 1 << 64:
        raise argparse.ArgumentTypeError(f"'{text}' does not start below its end, within 64 bits")
    return start, end


def _within(value: int, low: int, high: int, text: str) -> int:
    if not low <= value <= high:
        raise argparse.ArgumentTypeError(f"'{text}' is not from {low} to {high}")
    return value
