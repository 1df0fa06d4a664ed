"""`kafl bench coverage`."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import median

from kafl_fuzzer_horus.bench.campaigns import (
    ENGINE_SETUPS,
    HORUS,
    KAFL,
    REDQUEEN_SETUPS,
    Campaign,
    run_campaigns,
)
from kafl_fuzzer_horus.cli.tables import print_json, print_table, progress
from kafl_fuzzer_horus.examples.catalogue import prepare

# Against the kAFL engine, Horus gets this share of the time.
_HANDICAP = 0.2


def run(args: argparse.Namespace, folder: Path) -> None:
    prepare(args.example)
    setups = ENGINE_SETUPS if args.engine == "upstream" else REDQUEEN_SETUPS
    seconds = dict.fromkeys(setups, args.time)
    if KAFL in setups:
        seconds[HORUS] *= _HANDICAP
    campaigns = []
    progress(f"Running {args.runs * len(setups)} campaigns")
    for campaign in run_campaigns(args.example, setups, seconds, args.runs, folder):
        progress(f"  {campaign.setup}, --seed {campaign.seed}: {campaign.edges:,} edges")
        campaigns.append(campaign)
    if args.json:
        print_json({"campaigns": list(map(_as_json, campaigns))})
    else:
        groups = {setup: [each for each in campaigns if each.setup == setup] for setup in setups}
        _print_groups(groups, seconds)
    if args.plot:
        from kafl_fuzzer_horus.bench.plots import plot_campaigns

        plot_campaigns(args.example, campaigns, args.plot)


def _as_json(campaign: Campaign) -> dict[str, object]:
    return asdict(campaign) | {"history": [moment._asdict() for moment in campaign.history]}


def _print_groups(groups: dict[str, list[Campaign]], seconds: dict[str, float]) -> None:
    print_table(
        ("set-up", "seconds", "executions/s", "edges"),
        (
            (
                *(setup, f"{seconds[setup]:g}"),
                *(_range([r.execs_per_sec for r in runs]), _range([r.edges for r in runs])),
            )
            for setup, runs in groups.items()
        ),
    )
    print(f"Median and range of {len(groups[HORUS])} runs.")
    if KAFL in groups:
        goal = median(each.edges for each in groups[KAFL])
        needed = median(each.seconds_to(goal) for each in groups[HORUS])
        outcome = "did not reach" if needed == float("inf") else f"took {needed:g} s to reach"
        print(f"Horus {outcome} the kAFL engine's {goal:,.0f} edges.")


def _range(values: Sequence[int]) -> str:
    return f"{median(values):,.0f} ({min(values):,} to {max(values):,})"
