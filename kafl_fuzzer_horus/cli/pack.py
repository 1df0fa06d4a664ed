"""kafl pack: make the initramfs of a user-space harness, or of a driver and the agent's module."""

import argparse
from pathlib import Path

from kafl_fuzzer_horus.build import initramfs
from kafl_fuzzer_horus.errors import HorusError

EXAMPLE = "kafl pack my_harness.c -o initrd.cpio"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "program", type=Path, nargs="?", metavar="PROGRAM", help="a static program, or one .c file"
    )
    parser.add_argument(
        "--module",
        type=Path,
        action="append",
        default=[],
        metavar="FILE.ko",
        help="a module to load; repeatable, in any order",
    )
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("initrd.cpio"), help="default: %(default)s"
    )
    parser.add_argument(
        "--include-dir", action="store_true", help="only print the folder of horus_user.h"
    )


def run(args: argparse.Namespace) -> int:
    if args.include_dir:
        print(initramfs.USER_SOURCES)
        return 0
    if not args.program and not args.module:
        raise HorusError("nothing to pack: name a program, or modules with --module")
    for source in filter(None, (args.program, *args.module)):
        if source.exists() and args.output.exists() and args.output.samefile(source):
            raise HorusError(f"-o {args.output} is one of the files to pack: name another")
    args.output.write_bytes(initramfs.pack(args.program, args.module))
    print(f"Wrote {args.output}. Give it to kafl fuzz with --initrd.")
    return 0
