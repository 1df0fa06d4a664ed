"""Builds the portable VM: QEMU's source plus our Nyx device."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

import ninja

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.install import debian, patching
from kafl_fuzzer_horus.install.cache import cached_build, work_tree
from kafl_fuzzer_horus.install.qemu_hooks import DEVICE_SET, qemu_patch
from kafl_fuzzer_horus.install.steps import build_jobs, run_step
from kafl_fuzzer_horus.install.toolchain import require

NAME = "portable-vm"
PROGRAM = "qemu-system-x86_64"
# Always the same one: ninja rebuilds everything when it meets another version's log.
NINJA = str(Path(ninja.BIN_DIR, "ninja"))

_NAMED_TARBALL = "HORUS_QEMU_SOURCE"
_DEBIAN_TARBALL = "qemu_10.0.2+ds.orig.tar.xz"
_DEBIAN_SHA256 = "0901da33844a331bf8b3602b9c1fbd178e60b737c8e3ade678255bd090c9b9f1"

NEEDS = {
    "gcc": "gcc",
    "make": "make",
    "pkg-config": "pkg-config",
    "xz": "xz-utils",
    "glib-genmarshal": "libglib2.0-dev",
    "zlib.h": "zlib1g-dev",
    "libfdt.h": "libfdt-dev",
}

_CONFIGURE = [
    "--target-list=x86_64-softmmu",
    "--without-default-features",
    "--without-default-devices",
    f"--with-devices-x86_64={DEVICE_SET}",
    "--enable-tcg",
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

_FIRMWARE = [
    "bios-256k.bin",
    "bios-microvm.bin",
    "kvmvapic.bin",
    "linuxboot_dma.bin",
    "multiboot_dma.bin",
    "pvh.bin",
    "qboot.rom",
]
_SYSTEM_FIRMWARE = [Path("/usr/share/qemu"), Path("/usr/share/seabios")]


def portable_vm() -> Path:
    """The VM's program, which is built if need be."""

    def build(products: Path) -> None:
        shutil.copy(build_in_tree(products) / PROGRAM, products)

    return cached_build(NAME, build_inputs(), build) / PROGRAM


def has_firmware() -> bool:
    """QEMU's own tarball brings it along."""
    return _NAMED_TARBALL in os.environ or all(
        any((place / name).is_file() for place in _SYSTEM_FIRMWARE) for name in _FIRMWARE
    )


def build_inputs() -> list[Path | str]:
    patch = qemu_patch()
    files = [file for _, file in sorted(patch.files.items()) if isinstance(file, Path)]
    return [_source(), *_CONFIGURE, repr(patch.hooks), *files]


def build_in_tree(products: Path) -> Path:
    """Returns QEMU's build folder, and puts the firmware in `products`. Needs NAME's lock."""
    require("Building the VM", NEEDS)
    work = work_tree(NAME, [_source()], _unpack)
    tree, output = work / "qemu", work / "build"
    _copy_firmware(tree, products / "firmware")
    patching.apply(tree, qemu_patch())
    _configure(tree, output)
    run_step("Building the VM", [NINJA, f"-j{build_jobs()}", PROGRAM], output, {"NINJA": NINJA})
    return output


def _source() -> str:
    return os.environ.get(_NAMED_TARBALL) or _DEBIAN_SHA256


def _unpack(work: Path) -> None:
    tree = work / "qemu"
    tree.mkdir()
    command = ["tar", "--strip-components=1", "--no-same-owner", "--exclude=roms/*", "-xf"]
    run_step("Unpacking QEMU", [*command, _tarball(work)], tree)


def _tarball(work: Path) -> Path:
    if name := os.environ.get(_NAMED_TARBALL):
        if not Path(name).is_file():
            raise HorusError(f"{_NAMED_TARBALL} names {name}, which is not a file")
        return Path(name).absolute()
    tarball = work / _DEBIAN_TARBALL
    try:
        if tarball not in debian.download_source("qemu", f"{debian.RELEASE}-backports", work):
            raise HorusError(f"Debian's archive no longer has {_DEBIAN_TARBALL}")
        if hashlib.sha256(tarball.read_bytes()).hexdigest() != _DEBIAN_SHA256:
            raise HorusError(f"{_DEBIAN_TARBALL} has the wrong SHA-256")
    except HorusError as error:
        raise HorusError(
            f"{error}\nTo do without Debian's QEMU source, "
            f"set {_NAMED_TARBALL} to qemu-10.0.2.tar.xz from qemu.org"
        ) from error
    return tarball


def _copy_firmware(tree: Path, folder: Path) -> None:
    """QEMU's own tarball holds the firmware; Debian packages it apart."""
    folder.mkdir()
    for name in _FIRMWARE:
        places = (place / name for place in [tree / "pc-bios", *_SYSTEM_FIRMWARE])
        found = next(filter(Path.is_file, places), None)
        if found is None:
            raise HorusError(f"The VM needs {name}: apt-get install qemu-system-data seabios")
        shutil.copy(found, folder)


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
