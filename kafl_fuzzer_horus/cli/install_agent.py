"""kafl install-agent: put the agent and harnesses into a Linux tree, or build them as a module."""

import argparse
import shlex
from pathlib import Path

from kafl_fuzzer_horus.build.agent_module import build_module
from kafl_fuzzer_horus.build.agent_patch import HARNESSES, agent_patch, harness_names
from kafl_fuzzer_horus.build.compiler import compiler_named
from kafl_fuzzer_horus.build.kernel import build_kernel, check_folders
from kafl_fuzzer_horus.cli.patched_tree import change_tree
from kafl_fuzzer_horus.errors import HorusError

EXAMPLE = "kafl install-agent ~/linux --harness my_harness.c --build"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tree", type=Path, metavar="TREE", help="the source; with --module, the kernel's headers"
    )
    parser.add_argument(
        "--harness",
        type=Path,
        action="append",
        default=[],
        metavar="FILE.c",
        help="add a harness; repeatable, and those of earlier runs stay",
    )
    parser.add_argument("--examples", action="store_true", help="add the bundled harnesses")
    parser.add_argument("--dry-run", action="store_true", help="show the diff and write nothing")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--uninstall", action="store_true", help="give back the original tree")
    action.add_argument("--build", action="store_true", help="then build a small KASAN kernel")
    action.add_argument(
        "--module", action="store_true", help="leave TREE alone and build horus.ko against it"
    )
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="with --build: use this configuration"
    )
    parser.add_argument(
        "--enable",
        action="append",
        default=[],
        metavar="OPTION[=VALUE]",
        help="with --build: set a kernel option, and turn on what it depends on; repeatable",
    )
    parser.add_argument(
        "--compiler",
        metavar="NAME",
        help="with --build: gcc (the default), clang, or a version such as clang-19",
    )
    parser.add_argument(
        "--build-dir",
        type=Path,
        metavar="DIR",
        help="where to build (default: horus-build, or horus-module)",
    )


def run(args: argparse.Namespace) -> int:
    _check_flags(args)
    if args.module:
        module = build_module(args.tree, args.harness, args.build_dir or Path("horus-module"))
        print(f"Built {module}. Pack it with the driver, and boot the kernel that it is for:\n")
        print(f"  kafl pack --module {shlex.quote(str(module))} --module DRIVER.ko -o initrd.cpio")
        print("  kafl fuzz --horus --kernel VMLINUZ --initrd initrd.cpio")
        return 0

    output = args.build_dir or Path("horus-build")
    compiler = compiler_named(args.compiler or "gcc")
    if args.build:
        check_folders(args.tree, output)
    patch = agent_patch(args.tree, args.harness, examples=args.examples)
    if not change_tree(args, patch, "The agent"):
        return 0
    if args.build:
        try:
            image = build_kernel(
                args.tree, output, config=args.config, enable=args.enable, compiler=compiler
            )
        except HorusError as error:
            if HARNESSES in str(error):
                error.add_note(f"To drop a harness, delete its file in {args.tree / HARNESSES}")
            raise
        print("Fuzz it with:\n")
        for choice in [["--harness", name] for name in harness_names(patch)] or [[]]:
            print("  " + shlex.join(["kafl", "fuzz", "--horus", "--kernel", str(image), *choice]))
    else:
        print("Build it with --build, or yourself with CONFIG_HORUS_AGENT=y.")
    return 0


def _check_flags(args: argparse.Namespace) -> None:
    if (args.config or args.enable or args.compiler) and not args.build:
        raise HorusError("--compiler, --config and --enable need --build")
    if args.config and not args.config.is_file():
        raise HorusError(f"the configuration {args.config} is not a file")
    if args.uninstall and (args.harness or args.examples):
        raise HorusError("--uninstall removes every harness, and takes none")
    if args.module and (args.dry_run or args.examples):
        raise HorusError("--module takes neither --dry-run nor --examples")
