"""`kafl plot`."""

import argparse
import os
from pathlib import Path
from typing import Any

from kafl_fuzzer_horus.cli.display import say
from kafl_fuzzer_horus.cli.options import add_refused, add_workdir
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.target.values import path
from kafl_fuzzer_horus.text import one_line
from kafl_fuzzer_horus.workdir.history import read_history

EXAMPLE = "kafl plot with-redqueen without-redqueen -o compared.png"


class _EachWorkdir(argparse.Action):
    def __call__(self, _: Any, args: argparse.Namespace, folder: Any, *__: Any) -> None:
        args.named = [*args.named, folder]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "workdirs",
        nargs="*",
        type=path,
        metavar="DIR",
        help="work directories; -w, repeated, does the same",
    )
    add(
        "-o",
        "--output",
        type=path,
        metavar="FILE",
        help="a .png, .svg or .pdf (default: plot.png in the first work directory)",
    )
    add_workdir(parser, action=_EachWorkdir)
    parser.set_defaults(named=[])
    add_refused(parser, "--dot-file", "each input's parent is in metadata/")


def run(args: argparse.Namespace) -> int:
    from kafl_fuzzer_horus.coverage.plots import plot_histories

    folders: list[Path] = list(dict.fromkeys([*args.named, *args.workdirs])) or [args.workdir]
    common = Path(os.path.commonpath([folder.parent for folder in folders]))
    histories = {}
    for folder in folders:
        if not (history := read_history(folder)):
            raise HorusError(f"{folder} has no stats.csv with rows: pass a campaign's -w")
        histories[one_line(str(folder.relative_to(common)))] = history
    output = args.output or folders[0] / "plot.png"
    plot_histories(histories, output)
    say(f"Wrote {output}")
    return 0
