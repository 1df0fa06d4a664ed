"""`kafl bench transfer`."""

import argparse
from dataclasses import asdict
from pathlib import Path

from kafl_fuzzer_horus.bench.transfer import measure
from kafl_fuzzer_horus.cli.tables import print_json, print_table, ratio_text, time_text


def run(args: argparse.Namespace, folder: Path) -> None:
    rows = list(measure(folder, args.rounds))
    if args.json:
        print_json({"rows": list(map(asdict, rows))})
        return
    print_table(
        ("KiB", "direction", "stub", "virtio-serial", "ratio", "p", "shared buffer", "ratio"),
        (
            (
                *(f"{row.bytes >> 10:,}", row.direction, time_text(row.stub)),
                *(time_text(row.virtio_serial), ratio_text(row.ratio), f"{row.p:.1g}"),
                *(time_text(row.shared_buffer), ratio_text(row.shared_buffer_ratio)),
            )
            for row in rows
        ),
    )
    print(f"Median of {args.rounds} rounds, +- half the interquartile range.")
