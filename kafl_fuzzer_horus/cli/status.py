"""`kafl status`."""

import argparse
import json
from typing import Any

from kafl_fuzzer_horus.cli.display import print_status
from kafl_fuzzer_horus.cli.options import add_workdir
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.status import Status, read_status

EXAMPLE = "kafl status -w work --json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_workdir(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    workdir = WorkDir.existing(args.workdir)
    status = read_status(workdir)
    if args.json:
        print(json.dumps(_as_json(status), indent=2))
    else:
        print_status(workdir, status)
    return 0


def _as_json(status: Status) -> dict[str, Any]:
    figures, counters = status.figures, status.figures.counters
    return {
        "running": status.running,
        "seconds": round(figures.seconds, 2),
        "execs": counters.execs,
        "execs_per_sec": figures.execs_per_sec,
        "edges": figures.edges,
        "corpus": figures.counts["regular"],
        "restarts": counters.restarts,
        "traced_runs": counters.traced,
        "comparisons_dropped": counters.dropped,
        "comparisons_capped": counters.capped,
        "workers": [worker._asdict() for worker in figures.workers],
        "findings": [
            {
                "id": finding.id,
                "kind": finding.kind,
                "title": finding.title,
                "input": str(finding.input),
                "log": finding.log and str(finding.log),
            }
            for finding in status.findings
        ],
    }
