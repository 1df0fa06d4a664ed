"""`kafl bench speed`."""

import argparse
from collections.abc import Iterator
from dataclasses import asdict, astuple, fields, replace
from pathlib import Path
from statistics import median
from typing import Any

from kafl_fuzzer_horus.bench.campaigns import HORUS, KAFL, KAFL_FLAGS
from kafl_fuzzer_horus.bench.loadvm import loadvm_rate
from kafl_fuzzer_horus.bench.speed import Costs, campaign_rate, inputs_of, profile, round_trip
from kafl_fuzzer_horus.bench.workloads import SPEED_WORKLOADS, Workload, chosen, prepare_workload
from kafl_fuzzer_horus.cli.tables import print_json, print_table, progress

_CAMPAIGNS = {"1 worker": [HORUS], "2 workers": [HORUS, "-p2"]}


def run(args: argparse.Namespace, folder: Path) -> None:
    rows: list[dict[str, Any]] = []
    for name in chosen(args.example, SPEED_WORKLOADS):
        workload = prepare_workload(name, folder)
        if args.memory:
            workload = workload._replace(vm=replace(workload.vm, memory_mb=args.memory))
        progress(f"Measuring {name}")
        rows += _measure(workload, args, folder)
    yardstick = round_trip()
    if args.json:
        print_json({"rows": rows, "round_trip": yardstick})
        return
    print_table(
        (
            "workload",
            "seed bytes",
            *rows[0]["execs_per_sec"],
            *(part.name for part in fields(Costs)),
        ),
        (
            (
                *(row["workload"], f"{row['bytes']:,}"),
                *(f"{rate:,.0f}" for rate in row["execs_per_sec"].values()),
                *(f"{1e6 * seconds:.2f}" for seconds in row["seconds"].values()),
            )
            for row in rows
        ),
    )
    if args.runs:
        print(f"Executions/s of campaigns of {args.time:g} s, which soon trim a large seed.")
        print(f"Each is the median of {args.runs}, taken in turns.")
    print("Havoc alone keeps the seed's size; the last five columns are its us per execution.")
    print(f"A byte's round trip between two processes on one core: {1e6 * yardstick:.2f} us")


def _measure(
    workload: Workload, args: argparse.Namespace, folder: Path
) -> Iterator[dict[str, Any]]:
    campaigns = _CAMPAIGNS | ({KAFL: KAFL_FLAGS} if args.engine == "upstream" else {})
    loadvm = {"loadvm alone": loadvm_rate(workload, args.time, folder)} if args.loadvm else {}
    costs = profile(workload)
    for size, data in inputs_of(workload).items():
        runs = [
            {
                label: campaign_rate(workload, data, flags, seed, args.time, folder)
                for label, flags in campaigns.items()
            }
            for seed in range(args.runs)
        ]
        rates = {label: median(run[label] for run in runs) for label in campaigns if runs}
        yield {
            "workload": workload.name,
            "input": size,
            "bytes": len(data),
            "execs_per_sec": {**rates, **loadvm, "havoc alone": 1 / sum(astuple(costs[size]))},
            "seconds": asdict(costs[size]),
        }
