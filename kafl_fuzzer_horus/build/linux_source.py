"""The releases of Linux that the examples and the tests are built from."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from kafl_fuzzer_horus.build import debian, sources
from kafl_fuzzer_horus.build.sources import Archive, Source, debian_snapshot

_KERNEL_ORG = "https://cdn.kernel.org/pub/linux/kernel/v6.x"

_ARCHIVES = {
    "6.1": [
        Archive(
            f"{_KERNEL_ORG}/linux-6.1.183.tar.xz",
            "362d07fe4938c415ce651aefee063a5c4151109b39c97be039bbaa8312ffc0e2",
        ),
        debian_snapshot(
            "linux_6.1.197.orig.tar.xz",
            sha1="e9ad35dba16b34f66aea512e87c450012c301d55",
            sha256="dc99d00f31ce199cb847d07888ff43e65e046e2272ad49788dacb077f749e22b",
        ),
    ],
    "6.12": [
        Archive(
            f"{_KERNEL_ORG}/linux-6.12.104.tar.xz",
            "949d166a1263bd0cf0c5aab44eeb57869615099e7c48bf88d0e4adb77379b999",
        ),
    ],
}
_DEBIAN_RELEASE = "bookworm"  # has both series


def from_debian(series: str, release: str, folder: Path) -> Path:
    """The tarball in Debian's newest linux-source package of that series."""
    package = f"linux-source-{series}"
    debian.unpack(debian.download_binary(package, folder, release), folder)
    return folder / f"usr/src/{package}.tar.xz"


def _source(series: str) -> Source:
    download = partial(from_debian, series, _DEBIAN_RELEASE)
    return Source(f"Linux {series}", f"linux-source-{series}", [download], _ARCHIVES[series])


EXAMPLE_LINUX = replace(_source("6.1"), variable="HORUS_LINUX_SOURCE")


def debian_tarball(series: str) -> Path:
    """Debian's tarball of that series or, on other systems, an archived one."""
    return _source(series).tarball()


def unpack(tarball: Path, tree: Path) -> None:
    sources.unpack("the kernel source", tarball, tree)
