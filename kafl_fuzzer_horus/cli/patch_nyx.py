"""`kafl patch-nyx`."""

import argparse
from pathlib import Path

from kafl_fuzzer_horus.build.nyx_hooks import nyx_patch
from kafl_fuzzer_horus.cli.patched_tree import change_tree

EXAMPLE = "kafl patch-nyx ~/kAFL/kafl/qemu"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("tree", type=Path, metavar="TREE", help="nyx-fuzz/QEMU-Nyx or IntelLabs/kafl.qemu")
    add("--dry-run", action="store_true", help="show the diff and write nothing")
    add("--uninstall", action="store_true", help="give back the original tree")


def run(args: argparse.Namespace) -> int:
    if change_tree(args, nyx_patch(args.tree), "Horus"):
        print("Build it as you always do, and give `kafl fuzz --horus` its --qemu-path.")
    return 0
