"""`kafl cov`."""

import argparse
from pathlib import Path

from kafl_fuzzer_horus.cli.display import counted, say, warn
from kafl_fuzzer_horus.cli.saved_target import add_saved_target, guest_code, saved_target
from kafl_fuzzer_horus.coverage import report
from kafl_fuzzer_horus.coverage.measure import Coverage, measure
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.target.guest_code import GuestCode
from kafl_fuzzer_horus.target.values import path
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.report_files import INDEX, LCOV, check_is_free
from kafl_fuzzer_horus.workdir.status import read_figures

EXAMPLE = "kafl cov -w work"


_STUCK_SHOWN = 5
# Below this share, unexplained instructions are those that the kernel patches as it boots.
_UNEXPLAINED_SHARE = 0.05


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=path, metavar="DIR", help="(default: coverage/ in the workdir)")
    add("--source", type=path, metavar="DIR", help="the source tree, if it has moved")
    add(
        "--input",
        dest="workdir",
        type=path,
        default=argparse.SUPPRESS,
        metavar="DIR",
        help="kAFL's name for -w",
    )
    add_saved_target(parser)


def run(args: argparse.Namespace) -> int:
    workdir = WorkDir.existing(args.workdir)
    if args.source and not args.source.is_dir():
        raise HorusError(f"--source: {args.source} is not a folder")
    campaign_edges, corpus = read_figures(workdir).edges, workdir.inputs("regular")
    if not corpus:
        raise HorusError(f"{workdir.path} has no inputs in corpus/regular")
    folder: Path = args.output or workdir.path / "coverage"
    check_is_free(folder)
    target = saved_target(args, portable=True)
    code = guest_code(args, target)
    folder.mkdir(parents=True, exist_ok=True)

    crashes = workdir.inputs("crash") + workdir.inputs("kasan")
    coverage = measure(target.vm, args.ignore, code, corpus, crashes)
    missing = report.write_report(folder, coverage, code.shorten, args.source)

    _warn_of_gaps(coverage, code)
    if missing:
        warn(f"not found: {counted(missing, 'source file')}; pass their tree to --source")
    say(
        f"{counted(coverage.inputs, 'input')}, {counted(coverage.edges, 'edge')} "
        f"(the campaign counted {campaign_edges:,})"
    )
    if files := coverage.files.values():
        say(
            f"{sum(file.covered(file.lines) for file in files):,} of "
            f"{sum(len(file.lines) for file in files):,} lines and "
            f"{sum(file.functions_covered for file in files):,} of "
            f"{sum(len(file.functions) for file in files):,} functions, "
            f"in {counted(len(files), 'file')}"
        )
    if coverage.stuck:
        say("Stuck comparisons, by the instructions behind them:")
    for stuck in coverage.stuck[:_STUCK_SHOWN]:
        say(report.stuck_line(stuck, code.shorten))
    say(f"Report  {folder / INDEX}\nlcov    {folder / LCOV}")
    return 0


def _warn_of_gaps(coverage: Coverage, code: GuestCode) -> None:
    if coverage.failing:
        warn(f"now ending in a crash or a timeout: {counted(coverage.failing, 'input')}")
    if not coverage.executed:
        warn("no code was recorded: a guest that writes its own coverage map gives only edges")
    elif not code.kernel and not coverage.listings:
        warn("no symbols were found: pass --vmlinux, or --modules")
    elif (unexplained := coverage.unexplained) > _UNEXPLAINED_SHARE * len(coverage.executed):
        warn(
            f"{unexplained:,} of the {len(coverage.executed):,} instructions that ran are not in "
            "the symbols: pass --modules or this build's --vmlinux, and boot with nokaslr"
        )
    for listing in coverage.listings:
        if listing.functions and not listing.places:
            warn(
                f"{listing.symbols.file} has no line numbers: build it with CONFIG_DEBUG_INFO or -g"
            )
