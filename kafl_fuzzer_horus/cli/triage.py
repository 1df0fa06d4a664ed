"""`kafl triage`."""

import argparse
import json
from collections.abc import Iterator
from typing import Any

from kafl_fuzzer_horus.cli.display import counted, replay_command, say, warn
from kafl_fuzzer_horus.cli.saved_target import add_saved_target, guest_code, saved_target
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.inputs.replayer import replayer
from kafl_fuzzer_horus.triage.assessment import Assessment, as_replayed, as_saved, with_stacks
from kafl_fuzzer_horus.triage.stack import Call
from kafl_fuzzer_horus.workdir.findings import Bug, group_bugs
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.saved_settings import check_same_harness
from kafl_fuzzer_horus.workdir.status import read_status

EXAMPLE = "kafl triage -w work"


_CALLS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, with whole stacks")
    parser.add_argument(
        "--no-replay", action="store_true", help="go by the saved logs, and boot no guest"
    )
    add_saved_target(parser)


def run(args: argparse.Namespace) -> int:
    workdir = WorkDir.existing(args.workdir)
    check_same_harness(workdir, args.target)
    status = read_status(workdir)
    bugs = group_bugs(status.findings, status.figures.counters.hits)
    triaged = list(zip(bugs, _examine(args, bugs), strict=True)) if bugs else []
    if args.json:
        print(
            json.dumps(
                [_as_json(workdir, bug, assessment) for bug, assessment in triaged], indent=2
            )
        )
        return 0
    for bug, assessment in triaged:
        say("\n".join(_lines(workdir, bug, assessment)) + "\n")
    say(f"{counted(len(bugs), 'bug')} in {counted(len(status.findings), 'finding')}")
    return 0


def _examine(args: argparse.Namespace, bugs: list[Bug]) -> list[Assessment]:
    assessments, code = None, None
    try:
        target = saved_target(args)
        code = guest_code(args, target)
        if not args.no_replay:
            with replayer(target.vm, args.ignore) as runner:
                assessments = [as_replayed(runner, bug.findings) for bug in bugs]
    except HorusError as error:
        # The findings of a campaign whose kernel has gone are still worth a list.
        warn(f"nothing was replayed: {error}")
    return with_stacks(assessments or [as_saved(bug.findings) for bug in bugs], code)


def _lines(workdir: WorkDir, bug: Bug, assessment: Assessment) -> Iterator[str]:
    finding = assessment.finding
    yield f"#{finding.id} {bug.kind}: {bug.title}"
    yield f"  seen    {counted(bug.hits, 'time')}, {counted(len(bug.findings), 'input')} saved"
    yield f"  status  {_status(assessment)}"
    for index, call in enumerate(assessment.stack[:_CALLS_SHOWN]):
        yield f"  {'' if index else 'stack':8}{_call(call)}"
    yield f"  input   {finding.input} ({counted(finding.input.stat().st_size, 'byte')})"
    if finding.log:
        yield f"  log     {finding.log}"
    yield f"  replay  {replay_command(workdir, finding.input)}"


def _status(assessment: Assessment) -> str:
    if assessment.reproduces is None:
        return "not replayed"
    if assessment.reproduces:
        return "reproduces"
    return "does not reproduce" + (f"; now gives: {assessment.now}" if assessment.now else "")


def _call(call: Call) -> str:
    words = [call.function, call.file and f"{call.file}:{call.line}"]
    words += ["[inline]" if call.inlined else call.module and f"[{call.module}]"]
    return " ".join(filter(None, words))


def _as_json(workdir: WorkDir, bug: Bug, assessment: Assessment) -> dict[str, Any]:
    finding = assessment.finding
    return {
        "id": finding.id,
        "kind": bug.kind,
        "title": bug.title,
        "count": bug.hits,
        "reproduces": assessment.reproduces,
        "stack": [call._asdict() for call in assessment.stack],
        "input": str(finding.input),
        "log": finding.log and str(finding.log),
        "replay": replay_command(workdir, finding.input),
        "inputs": [str(each.input) for each in bug.findings],
    }
