"""Builds the portable VM: QEMU's source plus our Nyx device."""

import shutil
import sys
from pathlib import Path

import ninja

from kafl_fuzzer_horus.build import needs, patching, qemu_source
from kafl_fuzzer_horus.build.cache import cached_build, is_cached, work_tree
from kafl_fuzzer_horus.build.qemu_hooks import DEVICE_SET, qemu_patch
from kafl_fuzzer_horus.build.qemu_source import QEMU
from kafl_fuzzer_horus.build.steps import build_jobs, run_step
from kafl_fuzzer_horus.build.toolchain import require, system_firmware

NAME = "portable-vm"
PROGRAM = "qemu-system-x86_64"
# Always the same one: ninja rebuilds everything when it meets another version's log.
NINJA = str(Path(ninja.BIN_DIR, "ninja"))

_CONFIGURE = [
    "--target-list=x86_64-softmmu",
    "--without-default-features",
    "--without-default-devices",
    f"--with-devices-x86_64={DEVICE_SET}",
    "--enable-tcg",
    "--enable-attr",
    "--enable-virtfs",
    "--enable-vvfat",
    "--enable-fdt=system",
    "--enable-trace-backends=nop",
    "--disable-download",
    "--disable-install-blobs",
    "--disable-debug-info",
    "--disable-plugins",
    "--disable-qom-cast-debug",
    "--disable-werror",
    # kAFL looks for both names in the first line of -version.
    "--with-pkgversion=Horus portable VM, stands in for QEMU-PT (kAFL)",
]


def portable_vm() -> Path:
    """The VM's program, which is built if need be."""

    def build(products: Path) -> None:
        shutil.copy(build_in_tree(products) / PROGRAM, products)

    return cached_build(NAME, build_inputs(), build) / PROGRAM


def is_built() -> bool:
    return is_cached(NAME, build_inputs())


def build_inputs() -> list[Path | str]:
    patch = qemu_patch()
    files = [file for _, file in sorted(patch.files.items()) if isinstance(file, Path)]
    return [QEMU.identity(), *_CONFIGURE, *needs.FIRMWARE, repr(patch.hooks), *files]


def build_in_tree(products: Path) -> Path:
    """Returns QEMU's build folder, and puts the firmware in `products`. Needs NAME's lock."""
    require("Building the VM", needs.vm())
    work = work_tree(NAME, [QEMU.identity()], _unpack)
    tree, output = work / "qemu", work / "build"
    _copy_firmware(tree, products / "firmware")
    patching.apply(tree, qemu_patch())
    _configure(tree, output)
    run_step("Building the VM", [NINJA, f"-j{build_jobs()}", PROGRAM], output, {"NINJA": NINJA})
    return output


def _unpack(work: Path) -> None:
    qemu_source.unpack(QEMU.tarball(), work / "qemu")


def _copy_firmware(tree: Path, folder: Path) -> None:
    """From the tarball if it has it, and otherwise from the system."""
    folder.mkdir()
    bundled = tree / "pc-bios"
    absent = {
        name: needs.FIRMWARE[name] for name in needs.FIRMWARE if not (bundled / name).exists()
    }
    require("The VM's firmware", absent)
    for name in needs.FIRMWARE:
        shutil.copy((name in absent and system_firmware(name)) or bundled / name, folder)


def _configure(tree: Path, output: Path) -> None:
    """The build folder remembers the Python that holds meson, so another one configures it anew."""
    command = [
        str(tree / "configure"),
        f"--python={sys.executable}",
        f"--ninja={NINJA}",
        *_CONFIGURE,
    ]
    identity = repr([sys.prefix, *_CONFIGURE])
    stamp = output / "horus-configured"
    if stamp.exists() and stamp.read_text() == identity:
        return
    output.mkdir(exist_ok=True)
    run_step("Configuring the VM", command, output)
    stamp.write_text(identity)
