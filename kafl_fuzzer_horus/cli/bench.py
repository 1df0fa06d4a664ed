"""`kafl bench`."""

import argparse
import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from kafl_fuzzer_horus.bench.campaigns import SETUPS, run_campaigns
from kafl_fuzzer_horus.bench.redqueen import Baseline, measure
from kafl_fuzzer_horus.bench.rows import Spread
from kafl_fuzzer_horus.bench.workloads import WORKLOADS, prepare_workload
from kafl_fuzzer_horus.cli.campaign_options import add_engine
from kafl_fuzzer_horus.cli.options import add_command, duration, integer, path
from kafl_fuzzer_horus.install.examples import prepare

_ROUNDS_MIN = 20
_UNITS = (("s", 1), ("ms", 1e-3), ("us", 1e-6))


def add_parser(subparsers: Any) -> None:
    parser = add_command(
        subparsers, "bench", run, "measure Horus against plain Nyx", "kafl bench redqueen"
    )
    benchmarks = parser.add_subparsers(required=True, metavar="BENCHMARK")

    latency = add_command(
        benchmarks,
        "redqueen",
        run,
        "time Redqueen over Horus and over Nyx's text file",
        "kafl bench redqueen --example x509",
    )
    latency.set_defaults(benchmark=_latency)
    add = latency.add_argument
    add_engine(add)
    add("--example", metavar="NAME", help=f"only one of: {', '.join(WORKLOADS)}")
    add(
        "--rounds",
        type=integer(_ROUNDS_MIN, 10_000),
        default=_ROUNDS_MIN,
        metavar="N",
        help="of each measure on each side (default: %(default)s)",
    )

    coverage = add_command(
        benchmarks,
        "coverage",
        run,
        "run campaigns without Redqueen, with it over text, and with Horus",
        "kafl bench coverage --example x509 --plot x509.png",
    )
    coverage.set_defaults(benchmark=_coverage)
    add = coverage.add_argument
    add("--example", default="x509", metavar="NAME", help="(default: %(default)s)")
    add("--runs", type=integer(1, 1000), default=5, metavar="N", help="of each (default: 5)")
    add("--time", type=duration("s", low=1), default=45, help="of one run (default: 45s)")

    for each in (latency, coverage):
        each.add_argument("--plot", type=path, metavar="FILE", help="draw the results")
        each.add_argument("--json", action="store_true", help="print them as JSON")


def run(args: argparse.Namespace) -> int:
    if args.plot:
        from kafl_fuzzer_horus.bench.plots import check_plot_file

        check_plot_file(args.plot)
    with TemporaryDirectory(prefix="horus-bench-") as folder:
        args.benchmark(args, Path(folder))
    return 0


def _latency(args: argparse.Namespace, folder: Path) -> None:
    reports, baseline = {}, _kafl_baseline() if args.engine == "upstream" else None
    for name in WORKLOADS if args.example is None else [args.example]:
        workload = prepare_workload(name, folder)
        _progress(f"Measuring {name}")
        reports[name] = measure(workload, args.rounds, baseline)
    rows = [row for report in reports.values() for row in report.rows]
    costs = {name: report.tracing_cost for name, report in reports.items()}
    if args.json:
        _print_json({"rows": list(map(asdict, rows)), "tracing_cost": costs})
    else:
        _print_table(
            (
                "workload",
                "records",
                "measure",
                "kAFL" if baseline else "text file",
                "Horus",
                "ratio",
                "p",
            ),
            (
                (
                    row.workload,
                    f"{row.records:,}",
                    row.measure,
                    _time(row.baseline),
                    _time(row.horus),
                    f"{row.ratio:,.{0 if row.ratio >= 100 else 1}f}x",
                    f"{row.p:.1g}",
                )
                for row in rows
            ),
        )
        print(f"Median of {args.rounds} rounds, +- half the interquartile range.")
        factors = ", ".join(f"{name} {cost:.2f}x" for name, cost in costs.items())
        print(f"Horus's traced run against a plain run: {factors}")
    if args.plot:
        from kafl_fuzzer_horus.bench.plots import plot_latency

        plot_latency(rows, args.plot)


def _kafl_baseline() -> type[Baseline]:
    from kafl_fuzzer_horus.upstream.baseline import KaflBaseline
    from kafl_fuzzer_horus.upstream.names import check_kafl

    check_kafl()
    return KaflBaseline


def _coverage(args: argparse.Namespace, folder: Path) -> None:
    prepare(args.example)
    campaigns = []
    _progress(f"Running {args.runs * len(SETUPS)} campaigns of {args.time:g} s")
    for campaign in run_campaigns(args.example, args.runs, args.time, folder):
        _progress(f"  {campaign.setup}, --seed {campaign.seed}: {campaign.edges:,} edges")
        campaigns.append(campaign)
    if args.json:
        _print_json({"campaigns": list(map(asdict, campaigns))})
    else:
        groups = {setup: [each for each in campaigns if each.setup == setup] for setup in SETUPS}
        _print_table(
            ("set-up", "executions/s", "edges"),
            (
                (setup, _range([r.execs_per_sec for r in runs]), _range([r.edges for r in runs]))
                for setup, runs in groups.items()
            ),
        )
        print(f"Median and range of {args.runs} runs of {args.time:g} s.")
    if args.plot:
        from kafl_fuzzer_horus.bench.plots import plot_campaigns

        plot_campaigns(args.example, campaigns, args.plot)


def _time(spread: Spread) -> str:
    unit, scale = next((each for each in _UNITS if spread.median >= each[1]), _UNITS[-1])
    share = (spread.high - spread.low) / 2 / spread.median
    return f"{spread.median / scale:.3g} {unit} +-{share:.0%}"


def _range(values: Sequence[int]) -> str:
    return f"{median(values):,.0f} ({min(values):,} to {max(values):,})"


def _progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _print_json(results: object) -> None:
    print(json.dumps(results, indent=2))


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    first, *others = headings
    columns = [Column(heading, justify="right") for heading in others]
    table = Table(first, *columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    # Wide enough that no cell is ever cut.
    Console(width=200).print(table)
