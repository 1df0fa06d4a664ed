"""Builds guests that have no operating system, from C files and agent/bare/."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from kafl_fuzzer_horus.build import SOURCES
from kafl_fuzzer_horus.build.toolchain import CROSS_PREFIX, GUEST_GCC, GUEST_GCC_PACKAGE, require
from kafl_fuzzer_horus.errors import HorusError

_AGENT = SOURCES / "agent"
_RUNTIME = _AGENT / "bare"
_FLAGS = [
    "-O2",
    "-g",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-ffreestanding",
    "-fno-pie",
    "-fno-stack-protector",
    "-fno-tree-loop-distribute-patterns",
    "-fcf-protection=none",
    "-mno-red-zone",
    "-nostdlib",
    "-static",
    "-Wl,--build-id=none,-z,max-page-size=4096",
]


def build_bare_guest(sources: Sequence[Path], output: Path, flags: Sequence[str] = ()) -> Path:
    """Writes a multiboot ELF to `output`, and the linked program beside it as `output`.debug.

    `flags` go to the compiler: `-O0`, say, or `-m32`.
    """
    require("Building a guest", {GUEST_GCC: GUEST_GCC_PACKAGE})
    linked = output.with_name(output.name + ".debug")
    runtime = [_RUNTIME / name for name in ("start.S", "runtime.c", "string.c")]
    folders = [f"-I{_RUNTIME}", f"-I{_AGENT}", f"-T{_RUNTIME / 'link.ld'}"]
    _run([GUEST_GCC, *_FLAGS, *flags, *folders, *runtime, *sources, "-o", linked])
    # QEMU's multiboot loader takes only 32-bit ELF files.
    _run([f"{CROSS_PREFIX}objcopy", "-O", "elf32-i386", "--strip-debug", linked, output])
    return output


def _run(command: Sequence[str | Path]) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise HorusError(f"the guest does not build:\n{done.stderr.strip()}")
