"""The arguments that say which guest to run and how, and the VM that they come to."""

import argparse
import os
import posixpath
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from kafl_fuzzer_horus.build.portable_vm import portable_vm
from kafl_fuzzer_horus.cli.config import keys_of
from kafl_fuzzer_horus.cli.options import (
    add_refused,
    add_unused,
    address_range,
    duration,
    integer,
    path,
    size,
)
from kafl_fuzzer_horus.cli.qemu_words import names_disk_or_firmware, with_files
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.native import lib
from kafl_fuzzer_horus.vm.backends.backend import Backend
from kafl_fuzzer_horus.vm.backends.portable import PORTABLE
from kafl_fuzzer_horus.vm.backends.qemu_nyx import backend_of
from kafl_fuzzer_horus.vm.config import (
    DEFAULT_APPEND,
    MACHINES,
    TIMEOUT_SECONDS_MAX,
    VmConfig,
    check_kernel,
)

_PAGE = lib.HORUS_PAGE_SIZE
_SLOTS = range(lib.NYX_RANGE_SLOTS)


class Target(NamedTuple):
    name: str
    vm: VmConfig
    seeds: list[bytes]
    vmlinux: Path | None  # if named, or an example's


def add_target_options(parser: argparse.ArgumentParser) -> None:
    """Each `dest` is the key that kAFL's config files use."""
    add = parser.add_argument_group("the guest").add_argument
    add(
        "--horus",
        action=argparse.BooleanOptionalAction,
        help="use the guest's registered buffers; turns on Redqueen",
    )
    add(
        "--example",
        nargs="?",
        const="",
        metavar="NAME",
        help="a bundled harness; alone, lists them",
    )
    add(
        "--kernel", dest="qemu_kernel", type=path, metavar="FILE", help="a bzImage or multiboot ELF"
    )
    add("--initrd", dest="qemu_initrd", type=path, metavar="FILE", help="its initramfs")
    add("--harness", metavar="NAME", help="the harness that the kernel's agent is to run")
    add(
        "--trace-only",
        type=_traced_name,
        action="append",
        metavar="NAME",
        help="a source folder, source file or module for the agent to trace; repeatable",
    )
    add("--append", dest="qemu_append", metavar="TEXT", help=f"(default: {DEFAULT_APPEND})")
    add("--image", dest="qemu_image", type=path, metavar="FILE", help="a disk; never changed")
    add("--bios", dest="qemu_bios", type=path, metavar="FILE", help="firmware to boot")
    add("--vmlinux", type=path, metavar="FILE", help="symbols, if they are not beside the kernel")
    add("--sharedir", type=path, metavar="DIR", help="files that the guest may read")

    add = parser.add_argument_group("the VM").add_argument
    add(
        "--qemu-path",
        type=_qemu_path,
        metavar="FILE",
        help="QEMU-Nyx, or `portable` (the default)",
    )
    add("--funky", action="store_true", help="on QEMU-Nyx, keep inputs whose path mostly repeats")
    add("--machine", choices=MACHINES, help="(default: pc)")
    add(
        "-m",
        "--memory",
        dest="qemu_memory",
        type=size(2, 1 << 19, bare_unit=1 << 20),
        metavar="MIB",
        help=f"guest RAM (default: {VmConfig.memory_mb})",
    )
    add(
        "--payload-size",
        type=size(_PAGE, lib.HORUS_REGION_BYTES_MAX),
        default=VmConfig.payload_size,
        metavar="BYTES",
        help="of the guest's buffer, 4 more than the largest input (default: %(default)s)",
    )
    add(
        "--bitmap-size",
        type=size(_PAGE, 1 << 24),
        default=VmConfig.bitmap_size,
        metavar="BYTES",
        help="of a coverage map that the guest or QEMU-Nyx writes (default: %(default)s)",
    )
    for slot in _SLOTS:
        description = argparse.SUPPRESS if slot else "code to trace, in hex; also -ip1 to -ip3"
        add(f"-ip{slot}", f"--ip{slot}", type=address_range, metavar="START-END", help=description)
    add(
        "-t",
        "--t-hard",
        dest="timeout_hard",
        type=duration("s", high=TIMEOUT_SECONDS_MAX),
        default=VmConfig.wall_timeout,
        metavar="SECONDS",
        help="the limit on one run, in guest time and in CPU time (default: %(default)g)",
    )
    add(
        "--boot-timeout",
        type=duration("s"),
        default=VmConfig.boot_timeout,
        metavar="SECONDS",
        help="the limit on the boot (default: %(default)g)",
    )
    add(
        "-R",
        "--reload",
        type=integer(0, 1 << 31),
        default=VmConfig.reload,
        metavar="N",
        help="restore the snapshot after every N runs; 0: only after a finding (default: 1)",
    )
    add("--qemu-base", type=_words, metavar="TEXT", help="replaces QEMU's machine and CPU")
    add("--qemu-serial", type=_words, metavar="TEXT", help="the device for chardev kafl_serial")
    add("--qemu-extra", type=_words, metavar="TEXT", help="more arguments for QEMU")
    add("--qemu-append-default", default=DEFAULT_APPEND, help=argparse.SUPPRESS)
    add_refused(parser, "--snapshot", "boot from --image instead", dest="qemu_snapshot")
    for flag in ("--trace", "--trace-cb"):
        add_refused(parser, flag, "`kafl cov` needs no traces")
    add_unused(parser, "--ptdump-path")


def target_keys() -> list[str]:
    parser = argparse.ArgumentParser()
    add_target_options(parser)
    return keys_of(parser)


def names_guest(args: argparse.Namespace) -> bool:
    files = args.qemu_kernel or args.qemu_image or args.qemu_bios
    return bool(args.example or files or names_disk_or_firmware(args.qemu_extra))


def prepare_target(args: argparse.Namespace) -> Target:
    """Checks the arguments first, and then builds what is missing."""
    _check(args)
    backend = backend_of(args.qemu_path, horus=bool(args.horus)) if args.qemu_path else PORTABLE
    base = _base(args, backend)
    defaults = base.vm
    config = VmConfig(
        qemu=defaults.qemu,
        backend=backend,
        funky=args.funky,
        kernel=args.qemu_kernel or defaults.kernel,
        initrd=args.qemu_initrd or defaults.initrd,
        append=_kernel_command_line(args),
        harness=args.harness or defaults.harness,
        machine=args.machine or defaults.machine,
        memory_mb=args.qemu_memory or defaults.memory_mb,
        horus=bool(args.horus),
        image=args.qemu_image,
        bios=args.qemu_bios,
        reload=args.reload,
        base=shlex.split(args.qemu_base or ""),
        serial=shlex.split(args.qemu_serial) if args.qemu_serial else VmConfig.serial,
        payload_size=args.payload_size,
        bitmap_size=args.bitmap_size,
        sharedir=args.sharedir,
        ip_ranges=[getattr(args, f"ip{slot}") for slot in _SLOTS],
        extra=shlex.split(args.qemu_extra or ""),
        wall_timeout=args.timeout_hard,
        boot_timeout=args.boot_timeout,
    )
    return base._replace(vm=config, vmlinux=args.vmlinux or base.vmlinux)


def _base(args: argparse.Namespace, backend: Backend) -> Target:
    """The target before the flags change it."""
    if not args.example:
        name = str(
            args.qemu_kernel or args.qemu_image or args.qemu_bios or "the guest in --qemu-extra"
        )
        name += f", harness {args.harness}," * bool(args.harness)
        return Target(name, VmConfig(args.qemu_path or portable_vm()), [], None)
    from kafl_fuzzer_horus.examples.catalogue import prepare

    example = prepare(args.example, for_portable_vm=not args.qemu_path)
    vm = example.on(args.qemu_path or portable_vm(), backend)
    vmlinux = None if args.qemu_kernel else example.vmlinux
    return Target(f"the example {args.example}", vm, example.seeds, vmlinux)


def _check(args: argparse.Namespace) -> None:
    if not names_guest(args):
        raise HorusError(
            "no target given: pass --example NAME, --kernel FILE, --image FILE or --bios FILE"
        )
    if args.example and (args.harness or args.qemu_initrd):
        raise HorusError("an --example brings its own harness: drop --harness and --initrd")
    if args.qemu_kernel:
        check_kernel(args.qemu_kernel)
    elif args.qemu_initrd or args.harness or (args.qemu_append and not args.example):
        raise HorusError("--initrd, --harness and --append need a --kernel")
    for key in ("qemu_initrd", "qemu_image", "qemu_bios", "vmlinux"):
        if (file := getattr(args, key)) and not (file.is_file() or file.is_block_device()):
            raise HorusError(f"--{key.removeprefix('qemu_')}: {file} is not a file")
    if args.sharedir and not args.sharedir.is_dir():
        raise HorusError(f"the sharedir {args.sharedir} is not a folder")
    if args.harness is not None and len(args.harness.split()) != 1:
        raise HorusError(f"--harness takes one name, not '{args.harness}'")
    if args.payload_size % _PAGE:
        raise HorusError(f"--payload-size {args.payload_size} is not a multiple of {_PAGE}")
    if args.bitmap_size.bit_count() != 1:
        raise HorusError(f"--bitmap-size {args.bitmap_size} is not a power of two")


def _qemu_path(text: str) -> Path | None:
    """None for the portable VM. kAFL's config files repeat its default, which needs QEMU_ROOT."""
    is_unset = text.startswith(("$QEMU_ROOT/", "${QEMU_ROOT}/")) and "QEMU_ROOT" not in os.environ
    return None if text == "portable" or is_unset else path(text)


def _traced_name(text: str) -> str:
    """As the agent knows it: lib/tlv for ./lib/tlv.c."""
    if not re.fullmatch(r"[\w.+-][\w./+-]*", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"'{text}' is not a module or a path such as fs/fat")
    return re.sub(r"\.(c|ko)$", "", posixpath.normpath(text))


def _kernel_command_line(args: argparse.Namespace) -> str:
    append: str = args.qemu_append_default if args.qemu_append is None else args.qemu_append
    return f"{append} horus.trace={','.join(args.trace_only)}" if args.trace_only else append


def _words(text: str) -> str:
    """With absolute file names: QEMU runs in a folder of its own, and a replay anywhere."""
    try:
        # The value may also name a node, or firmware.
        return with_files(text, lambda file: file.absolute() if file.is_file() else file)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
