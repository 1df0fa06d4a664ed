"""The arguments of `kafl fuzz` that are not about the guest. Each `dest` is kAFL's config key."""

import argparse
from collections.abc import Callable
from functools import partial

from kafl_fuzzer_horus.campaign.settings import Settings
from kafl_fuzzer_horus.cli.options import add_refused, add_unused
from kafl_fuzzer_horus.stages.stage import StageOptions
from kafl_fuzzer_horus.stages.stages import stage_names
from kafl_fuzzer_horus.target.values import duration, integer, path, title_text
from kafl_fuzzer_horus.vm.config import TIMEOUT_SECONDS_MAX

_WORKERS_MAX = 1024

# What these ask of kAFL, Horus always does.
_ALWAYS_ON = ["--log-crashes", "--log-hprintf", "--redqueen-hashes", "--redqueen-simple"]

_REFUSED = {
    "--redqueen-hammer": "Redqueen solves range checks without it",
    "--afl-skip-range": "the deterministic stage skips bytes by their effect",
    "--gdbserver": "use `kafl replay --gdb`",
}


def add_engine(
    add: Callable[..., object], meaning: str = "upstream: the kAFL fuzzer that you have installed"
) -> None:
    add(
        "--engine",
        choices=("builtin", "upstream"),
        default="builtin",
        help=f"{meaning} (default: builtin)",
    )


def add_campaign_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the campaign").add_argument
    switch = partial(add, action="store_true")
    add_engine(add)
    switch("--purge", help="delete the campaign in the work directory first")
    switch("-r", "--resume", help="carry on with the campaign that is there")
    add("-p", "--processes", type=integer(1, _WORKERS_MAX), default=1, metavar="N", help="workers")
    add("--ray", metavar="ADDRESS", help="run the workers on Ray: HOST:PORT, auto or local")
    add("--cpu-offset", type=integer(0, 1 << 16), metavar="N", help="the first worker's core")
    add("--abort-time", type=duration("h"), metavar="TIME", help="stop after 30s, 5m, or 2 (hours)")
    add("--abort-exec", type=integer(1, 1 << 62), metavar="N", help="stop after N executions")
    switch("--stop-on-finding", help="stop at the first finding, with exit status 1")
    add(
        "--ignore",
        type=title_text,
        action="append",
        metavar="TITLE",
        help="drop findings whose title has this text; runs go on past such a warning; repeatable",
    )
    add(
        "-ts",
        "--t-soft",
        dest="timeout_soft",
        type=duration("s", high=TIMEOUT_SECONDS_MAX),
        default=Settings.soft_timeout,
        metavar="SECONDS",
        help="what a mutant may cost beyond its parent (default: %(default)g)",
    )
    switch("-q", "--quiet", help="print only the summary")
    switch("-v", "--verbose", "--debug", help="print each input that is saved")
    switch("-l", "--log", help="write all of that to kafl_fuzzer.log too")
    switch("-tc", "--t-check", dest="timeout_check", help=argparse.SUPPRESS)
    switch("--radamsa", help=argparse.SUPPRESS)
    add_unused(parser, "--radamsa-path")
    for flag in _ALWAYS_ON:
        switch(flag, help=argparse.SUPPRESS)
    for flag, reason in _REFUSED.items():
        add_refused(parser, flag, reason)

    add = parser.add_argument_group("the inputs").add_argument
    switch = partial(add, action="store_true")
    add("--seed-dir", type=path, metavar="DIR", help="inputs to start from; none is fine")
    add(
        "--dict",
        type=path,
        metavar="FILE",
        help='tokens, one name="value" a line, or a folder with one in each file',
    )
    add("--seed", type=integer(0, 2**64 - 1), metavar="N", help="seeds the mutator")
    add(
        "--kickstart",
        type=integer(0, 1 << 28),
        default=Settings.kickstart,
        metavar="BYTES",
        help="the size of made-up inputs when no seed works; 0 is off (default: %(default)s)",
    )
    add(
        "--disable",
        choices=stage_names(),
        action="append",
        metavar="NAME",
        help="switch off a stage or a mutator: %(choices)s; repeatable",
    )
    add("--redqueen", action=argparse.BooleanOptionalAction, help="solve comparisons")
    switch("--grimoire", help="turn on Grimoire, which recombines parts of text inputs")
    switch("--flat", help="mutate bytes, even if the harness takes programs")
    switch("-D", "--afl-dumb-mode", help="skip the deterministic stage")
    switch("--afl-no-effector", help="that stage also changes bytes that seem to have no effect")
    switch("--afl-skip-zero", help="that stage leaves zero bytes alone")
    add(
        "--afl-arith-max",
        type=integer(0, 255),
        default=StageOptions().arithmetic_max,
        metavar="N",
        help="the most that it adds or subtracts (default: %(default)s)",
    )


def stage_options(args: argparse.Namespace, horus: bool) -> StageOptions:
    logs_comparisons = horus if args.redqueen is None else args.redqueen
    is_off = {
        "redqueen": not logs_comparisons,
        "growth": not logs_comparisons,
        "grimoire": not args.grimoire,
        "program": args.flat,
        "deterministic": args.afl_dumb_mode,
    }
    disabled = {*filter(is_off.get, is_off), *(args.disable or ())}
    return StageOptions(disabled, args.afl_arith_max, not args.afl_no_effector, args.afl_skip_zero)
