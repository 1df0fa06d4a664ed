"""`kafl fuzz --engine upstream`: takes the flags that Horus adds, and leaves kAFL the rest."""

import argparse
import os
from pathlib import Path
from typing import Any

from kafl_fuzzer_horus.campaign.workdir import WorkDir
from kafl_fuzzer_horus.cli.campaign_options import add_engine
from kafl_fuzzer_horus.cli.display import say
from kafl_fuzzer_horus.cli.options import duration, integer
from kafl_fuzzer_horus.cli.target import add_target_options, prepare_target
from kafl_fuzzer_horus.upstream.campaign import run_campaign
from kafl_fuzzer_horus.upstream.settings import read_settings

# The settings of kAFL's that choose the guest and the VM, by our flag.
_TARGET_FLAGS = {
    "--kernel": "qemu_kernel",
    "--initrd": "qemu_initrd",
    "--image": "qemu_image",
    "--bios": "qemu_bios",
    "--append": "qemu_append",
    "--qemu-append-default": "qemu_append_default",
    "--qemu-path": "qemu_path",
    "--payload-size": "payload_size",
    "--bitmap-size": "bitmap_size",
    "--t-hard": "timeout_hard",
}
_OWN_TARGET_FLAGS = ["--example", "--harness", "--trace-only", "--machine"]


def parse(parser_class: type[argparse.ArgumentParser], words: list[str]) -> argparse.Namespace:
    parser = parser_class(
        prog="kafl fuzz", add_help=False, allow_abbrev=False, fromfile_prefix_chars="@"
    )
    add = parser.add_argument
    add_engine(add)
    add("--horus", action=argparse.BooleanOptionalAction)
    add("--abort-time", type=duration("h"))
    add("--seed", type=integer(0, 2**64 - 1), default=0)
    for flag in _OWN_TARGET_FLAGS:
        add(flag, dest="target_words", action="append", type=f"{flag}={{}}".format, default=[])
    args, rest = parser.parse_known_args(words)
    args.kafl_words = rest
    args.run, args.target_parser = run, parser_class(prog="kafl fuzz")
    return args


def run(args: argparse.Namespace) -> int:
    settings = read_settings(args.kafl_words)
    target = prepare_target(_target_arguments(args, settings))
    if args.abort_time:
        settings.abort_time = args.abort_time / 3600
    folder = Path(os.path.expandvars(settings.workdir))
    with WorkDir.claimed(folder, purge=settings.purge, resume=settings.resume) as workdir:
        say(f"Fuzzing {target.name} on {target.vm.vm_name} with the upstream engine")
        say("Horus buffers and Horus's Redqueen" if target.vm.horus else "plain Nyx")
        run_campaign(settings, target.vm, workdir, target.seeds, args.seed)
    return 0


def _target_arguments(args: argparse.Namespace, settings: Any) -> argparse.Namespace:
    parser: argparse.ArgumentParser = args.target_parser
    add_target_options(parser)
    words = [f"{flag}={settings[key]}" for flag, key in _TARGET_FLAGS.items() if settings.get(key)]
    return parser.parse_args([*words, *args.target_words, *["--horus"] * bool(args.horus)])
