"""`kafl bench`."""

import argparse
import shlex
import shutil
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from kafl_fuzzer_horus.bench.workloads import REDQUEEN_WORKLOADS, SPEED_WORKLOADS
from kafl_fuzzer_horus.cli.campaign_options import add_engine
from kafl_fuzzer_horus.cli.options import add_command
from kafl_fuzzer_horus.target.values import duration, integer, path, size

EXAMPLE = "kafl bench redqueen"


_ROUNDS_MIN = 20
# Each is run by the module bench_NAME: its summary, and an example's arguments.
_BENCHMARKS = {
    "speed": ("measure executions per second, and where their time goes", "--example x509"),
    "redqueen": ("time Redqueen over Horus and over Nyx's text file", "--example x509"),
    "coverage": ("compare the edges that campaigns reach", "--example x509 --plot x509.png"),
    "bugs": ("time how soon campaigns find re-opened kernel bugs", "--example hid --time 1m"),
    "transfer": ("time stubs against msgpack over virtio-serial", "--json"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    benchmarks = parser.add_subparsers(required=True, metavar="BENCHMARK", dest="benchmark")
    speed, redqueen, coverage, bugs, transfer = adders = [
        add_command(benchmarks, name, run, summary, f"kafl bench {name} {example}").add_argument
        for name, (summary, example) in _BENCHMARKS.items()
    ]
    for add, workloads in ((speed, SPEED_WORKLOADS), (redqueen, REDQUEEN_WORKLOADS)):
        add("--example", metavar="NAME", help=f"measure only one of: {', '.join(workloads)}")
    coverage("--example", default="x509", metavar="NAME", help="what to fuzz (default: x509)")
    for add, seconds in ((speed, 5), (coverage, 45)):
        add(
            "--time",
            type=duration("s", low=1),
            default=seconds,
            help="the length of each campaign (default: %(default)ss)",
        )
    for add, least, default, meaning in (
        (speed, 0, 1, "campaigns for each rate; 0 times only havoc"),
        (coverage, 1, 5, "campaigns for each set-up"),
        (bugs, 1, 3, "of each"),
    ):
        add(
            "--runs",
            type=integer(least, 1000),
            default=default,
            metavar="N",
            help=f"{meaning} (default: %(default)s)",
        )
    speed("-m", "--memory", type=size(64, 1 << 19, 1 << 20), metavar="MIB", help="guest RAM")
    speed("--loadvm", action="store_true", help="also time the snapshots of a stock QEMU")
    bugs("--example", metavar="NAME", help="only this one (default: all with re-opened bugs)")
    bugs("--time", type=duration("s", low=1), default=300, help="CPU time of one (default: 5m)")
    bugs("--release", type=_command, metavar="COMMAND", help="measure this `kafl` in place of ours")
    add_engine(bugs, "upstream: measure the kAFL fuzzer that you have installed")
    for add in (redqueen, transfer):
        add(
            "--rounds",
            type=integer(_ROUNDS_MIN, 10_000),
            default=_ROUNDS_MIN,
            metavar="N",
            help="how often to take each time (default and minimum: %(default)s)",
        )
    for add in (speed, redqueen, coverage):
        add_engine(add, "upstream: compare with the kAFL fuzzer that you have installed")
    for add in (redqueen, coverage, bugs):
        add("--plot", type=path, metavar="FILE", help="draw the results")
    for add in adders:
        add("--json", action="store_true", help="print the results as JSON")


def _command(text: str) -> list[str]:
    """With the program's whole path, since campaigns run in another folder."""
    try:
        program, *arguments = shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"'{text}' is not a command") from error
    if not (found := shutil.which(program)):
        raise argparse.ArgumentTypeError(f"there is no program '{program}'")
    return [str(Path(found).absolute()), *arguments]


def run(args: argparse.Namespace) -> int:
    if getattr(args, "plot", None):
        from kafl_fuzzer_horus.figures import check_figure_file

        check_figure_file(args.plot)
    if getattr(args, "engine", None) == "upstream" and not getattr(args, "release", None):
        from kafl_fuzzer_horus.upstream.names import check_kafl

        check_kafl()
    with TemporaryDirectory(prefix="horus-bench-") as folder:
        import_module(f"{__package__}.bench_{args.benchmark}").run(args, Path(folder))
    return 0
