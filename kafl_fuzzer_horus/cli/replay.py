"""`kafl replay`."""

import argparse
import shlex
from typing import Any

from kafl_fuzzer_horus.campaign import store
from kafl_fuzzer_horus.campaign.bugs import group_bugs
from kafl_fuzzer_horus.campaign.workdir import WorkDir
from kafl_fuzzer_horus.cli.display import counted, say
from kafl_fuzzer_horus.cli.options import add_command, path
from kafl_fuzzer_horus.cli.saved_target import add_saved_target, guest_code, saved_target
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.triage.replay import read_input, replayer


def add_parser(subparsers: Any) -> None:
    parser = add_command(
        subparsers,
        "replay",
        run,
        "run an input again and print its report, or check a fix",
        "kafl replay work/corpus/kasan/payload_00013 -w work\n"
        "  kafl replay --all -w work --kernel fixed/arch/x86/boot/bzImage",
    )
    parser.add_argument("input", nargs="?", type=path, metavar="FILE", help="the input")
    parser.add_argument(
        "--all", action="store_true", help="rerun the findings; exit status 1 if one still fails"
    )
    parser.add_argument("--gdb", action="store_true", help="wait for gdb at the harness")
    add_saved_target(parser)


def run(args: argparse.Namespace) -> int:
    if bool(args.input) == args.all:
        raise HorusError("pass either an input FILE or --all")
    if args.all and args.gdb:
        raise HorusError("--gdb takes one input FILE, not --all")
    return _replay_all(args) if args.all else _replay_one(args)


def _replay_one(args: argparse.Namespace) -> int:
    from kafl_fuzzer_horus.triage.debugging import debug
    from kafl_fuzzer_horus.triage.stack import symbolise

    target = saved_target(args, portable=args.gdb)
    data, code = read_input(args.input, target.vm), guest_code(args, target)
    if args.gdb:
        verdict = debug(target.vm, args.ignore, code, data, _announce_gdb)
    else:
        with replayer(target.vm, args.ignore) as runner:
            verdict = runner.run(data)
            if operations := runner.operations:
                for line in operations.describe(data, operations.results()):
                    say(line)
    if verdict.log.strip() not in ("", verdict.title):
        say(symbolise(code, verdict.log))
    say(f"{verdict.kind}: {verdict.title}" if verdict.title else "The run ended normally")
    return 0


def _announce_gdb(command: list[str]) -> None:
    say(f"The guest waits for gdb. In another terminal, run:\n  {shlex.join(command)}")


def _replay_all(args: argparse.Namespace) -> int:
    bugs = group_bugs(store.findings(WorkDir.existing(args.workdir)), {})
    if not bugs:
        say("The campaign has no findings")
        return 0
    failing = 0
    with replayer(saved_target(args).vm, args.ignore) as runner:
        for bug in bugs:
            file, verdict = runner.reproduce([each.input for each in bug.findings], bug.title)
            failing += bool(verdict.title)
            if not verdict.title:
                say(f"gone        {bug.title} ({counted(len(bug.findings), 'input')})")
            elif verdict.title == bug.title:
                say(f"reproduces  {bug.title}\n            {file}")
            else:
                say(f"changed     {bug.title}\n            {file} now gives: {verdict.title}")
    if failing:
        raise HorusError(f"still failing: {failing:,} of {counted(len(bugs), 'bug')}")
    say(f"No finding reproduces ({counted(len(bugs), 'bug')})")
    return 0
