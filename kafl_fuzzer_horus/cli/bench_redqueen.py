"""`kafl bench redqueen`."""

import argparse
from dataclasses import asdict
from pathlib import Path

from kafl_fuzzer_horus.bench.redqueen import Baseline, measure
from kafl_fuzzer_horus.bench.workloads import REDQUEEN_WORKLOADS, chosen, prepare_workload
from kafl_fuzzer_horus.cli.tables import print_json, print_table, progress, ratio_text, time_text


def run(args: argparse.Namespace, folder: Path) -> None:
    reports, baseline = {}, _kafl_baseline() if args.engine == "upstream" else None
    for name in chosen(args.example, REDQUEEN_WORKLOADS):
        workload = prepare_workload(name, folder)
        progress(f"Measuring {name}")
        reports[name] = measure(workload, args.rounds, baseline)
    rows = [row for report in reports.values() for row in report.rows]
    costs = {name: report.tracing_cost for name, report in reports.items()}
    if args.json:
        print_json({"rows": list(map(asdict, rows)), "tracing_cost": costs})
    else:
        theirs = "kAFL" if baseline else "text file"
        print_table(
            ("workload", "records", "measure", theirs, "Horus", "ratio", "p"),
            (
                (
                    *(row.workload, f"{row.records:,}", row.measure),
                    *(time_text(row.baseline), time_text(row.horus)),
                    *(ratio_text(row.ratio), f"{row.p:.1g}"),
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

    return KaflBaseline
