"""`kafl patch-nyx`."""

import argparse
from pathlib import Path
from typing import Any

from kafl_fuzzer_horus.build.nyx_hooks import nyx_patch
from kafl_fuzzer_horus.cli.options import add_command
from kafl_fuzzer_horus.cli.patched_tree import change_tree


def add_parser(subparsers: Any) -> None:
    parser = add_command(
        subparsers,
        "patch-nyx",
        run,
        "put Horus into your checkout of QEMU-Nyx",
        "kafl patch-nyx ~/kAFL/kafl/qemu",
    )
    add = parser.add_argument
    add("tree", type=Path, metavar="TREE", help="nyx-fuzz/QEMU-Nyx or IntelLabs/kafl.qemu")
    add("--dry-run", action="store_true", help="show the diff and write nothing")
    add("--uninstall", action="store_true", help="give back the original tree")


def run(args: argparse.Namespace) -> int:
    if change_tree(args, nyx_patch(args.tree), "Horus"):
        print("Build it as you always do, and give `kafl fuzz --horus` its --qemu-path.")
    return 0
