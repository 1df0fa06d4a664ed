"""`kafl doctor`."""

import argparse
from typing import Any

from kafl_fuzzer_horus.cli.display import say
from kafl_fuzzer_horus.cli.options import add_command
from kafl_fuzzer_horus.errors import HorusError


def add_parser(subparsers: Any) -> None:
    add_command(
        subparsers,
        "doctor",
        run,
        "say what this machine has and lacks, and what to do about it",
        "kafl doctor",
    )


def run(_: argparse.Namespace) -> int:
    from kafl_fuzzer_horus.install.doctor import examine_machine
    from kafl_fuzzer_horus.triage import debugging, source_lines

    programs = {"source lines": source_lines.NEEDS, "replay --gdb": debugging.NEEDS}
    blocking = []
    for check in examine_machine(programs):
        mark = "ok" if check.passed else "MISSING" if check.is_essential else "absent"
        say(f"{mark:9}{check.subject:17}{check.detail}")
        blocking += [check.subject] * (check.is_essential and not check.passed)
    if blocking:
        raise HorusError(f"this machine cannot fuzz yet; see above: {', '.join(blocking)}")
    say("This machine can fuzz: kafl fuzz --horus --example planted -w work --abort-time 20s")
    return 0
