"""The pieces that the commands' arguments are made of."""

import argparse
from collections.abc import Callable
from typing import Any

from kafl_fuzzer_horus.cli.config import UNUSED, Layers
from kafl_fuzzer_horus.target.values import path
from kafl_fuzzer_horus.workdir.folder import default_workdir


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
    settle: Callable[[Layers], None] = lambda _: None,
    action: str | type[argparse.Action] = "store",
) -> None:
    """`settle` fills in the other flags that were not typed."""
    parser.set_defaults(settle=lambda args: settle(Layers(parser, args)))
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
    parser.add_argument(flag, dest=UNUSED, help=argparse.SUPPRESS)


class _Refused(argparse.Action):
    @property
    def refusal(self) -> str:
        return f"{self.option_strings[0]} is not supported: {self.const}"

    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        parser.error(self.refusal)
