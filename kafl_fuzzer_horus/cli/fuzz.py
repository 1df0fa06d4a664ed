"""`kafl fuzz`."""

import argparse
import secrets
from typing import Any

from kafl_fuzzer_horus.campaign.manager import Manager
from kafl_fuzzer_horus.campaign.seeds import read_seeds
from kafl_fuzzer_horus.campaign.settings import Settings
from kafl_fuzzer_horus.campaign.status import read_status
from kafl_fuzzer_horus.campaign.workdir import WorkDir
from kafl_fuzzer_horus.cli.display import LiveStatus, print_status, say
from kafl_fuzzer_horus.cli.options import add_command, add_workdir, duration, integer, path
from kafl_fuzzer_horus.cli.target import add_target_options, prepare_target
from kafl_fuzzer_horus.vm.config import PAYLOAD_HEADER_BYTES

_WORKERS_MAX = 1024
_REMARKS_SHOWN = 20


def add_parser(subparsers: Any) -> None:
    parser = add_command(
        subparsers,
        "fuzz",
        run,
        "run a campaign",
        "kafl fuzz --horus --example planted -w work --abort-time 20s",
    )
    add_target_options(parser)
    group = parser.add_argument_group("the campaign")
    add_workdir(group)
    add = group.add_argument
    start = group.add_mutually_exclusive_group().add_argument
    start("--purge", action="store_true", help="delete the campaign in the work directory first")
    start("-r", "--resume", action="store_true", help="carry on with the campaign that is there")
    add("-p", "--processes", type=integer(1, _WORKERS_MAX), default=1, metavar="N", help="workers")
    add("--cpu-offset", type=integer(0, 1 << 16), metavar="N", help="the first worker's core")
    add("--seed-dir", type=path, metavar="DIR", help="inputs to start from; none is fine")
    add("--seed", type=integer(0, 2**64 - 1), metavar="N", help="seeds the mutator")
    add(
        "--kickstart",
        type=integer(0, 1 << 28),
        default=Settings.kickstart,
        metavar="BYTES",
        help="the size of made-up inputs when no seed works; 0 is off (default: %(default)s)",
    )
    add("--redqueen", action=argparse.BooleanOptionalAction, help="solve comparisons")
    add(
        "-ts",
        "--t-soft",
        dest="timeout_soft",
        type=duration("s", high=255),
        default=Settings.soft_timeout,
        metavar="SECONDS",
        help="guest time that a mutant gets beyond its parent's (default: %(default)g)",
    )
    add("--abort-time", type=duration("h"), metavar="TIME", help="stop after 30s, 5m, or 2 (hours)")
    add("--abort-exec", type=integer(1, 1 << 62), metavar="N", help="stop after N executions")


def run(args: argparse.Namespace) -> int:
    if args.example == "":
        return _list_examples()
    seeds = _read_seeds(args)
    target = prepare_target(args)
    settings = Settings(
        vm=target.vm,
        workdir=args.workdir,
        workers=args.processes,
        seeds=seeds or [seed[: target.vm.max_input] for seed in target.seeds],
        random_seed=secrets.randbits(32) if args.seed is None else args.seed,
        redqueen=args.horus if args.redqueen is None else args.redqueen,
        soft_timeout=args.timeout_soft,
        kickstart=args.kickstart,
        cpu_offset=args.cpu_offset,
        abort_seconds=args.abort_time,
        abort_execs=args.abort_exec,
    )
    with WorkDir.claimed(args.workdir, purge=args.purge, resume=args.resume) as workdir:
        _introduce(target.name, settings)
        with LiveStatus(workdir) as live:
            Manager(settings, workdir, live).run()
    print_status(workdir, read_status(workdir))
    return 0


def _list_examples() -> int:
    from kafl_fuzzer_horus.install.examples import EXAMPLES

    for name, example in EXAMPLES.items():
        say(f"{name:10}{example.description}")
    return 0


def _read_seeds(args: argparse.Namespace) -> list[bytes]:
    if not args.seed_dir:
        return []
    inputs, remarks = read_seeds(args.seed_dir, args.payload_size - PAYLOAD_HEADER_BYTES)
    for file, remark in remarks[:_REMARKS_SHOWN]:
        say(f"Seed {file}: {remark}")
    if len(remarks) > _REMARKS_SHOWN:
        say(f"... and {len(remarks) - _REMARKS_SHOWN} more seeds that were cut or left out")
    if not inputs:
        say(f"{args.seed_dir} holds no seeds")
    return inputs


def _introduce(target: str, settings: Settings) -> None:
    transport = "Horus buffers" if settings.vm.horus else "plain Nyx"
    redqueen = "on" if settings.redqueen else "off"
    say(f"Fuzzing {target} on the portable VM with the built-in engine")
    say(
        f"{transport}, Redqueen {redqueen}, workers: {settings.workers}, "
        f"seeds: {len(settings.seeds)}, --seed {settings.random_seed}"
    )
