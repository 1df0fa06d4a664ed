"""`kafl doctor`."""

import argparse

from kafl_fuzzer_horus.build.distribution import remedy
from kafl_fuzzer_horus.cli.display import say
from kafl_fuzzer_horus.cli.doctor_checks import EXAMPLE_KERNEL, examine_machine
from kafl_fuzzer_horus.errors import HorusError

EXAMPLE = "kafl doctor"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(_: argparse.Namespace) -> int:
    failed = []
    for check in examine_machine():
        mark = "ok" if check.passed else "MISSING" if check.is_essential else "absent"
        say(f"{mark:9}{check.subject:17}{check.detail}")
        failed += [check] * (not check.passed)
    if lacks := {need: package for check in failed for need, package in check.lacks.items()}:
        say(f"All missing packages: {remedy(lacks)}")
    if blocking := [check.subject for check in failed if check.is_essential]:
        raise HorusError(f"this machine cannot fuzz yet; see above: {', '.join(blocking)}")
    if any(check.subject == EXAMPLE_KERNEL for check in failed):
        say("This machine can fuzz a guest that you bring, but not yet the examples.")
    else:
        say("This machine can fuzz: kafl fuzz --horus --example planted -w work --abort-time 20s")
    return 0
