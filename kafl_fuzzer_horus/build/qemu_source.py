"""The releases of QEMU that the portable VM can be built from."""

import re
from functools import partial
from pathlib import Path

from kafl_fuzzer_horus.build import debian, needs, patching, sources
from kafl_fuzzer_horus.build.qemu_hooks import qemu_patch
from kafl_fuzzer_horus.build.sources import Archive, Source, debian_snapshot
from kafl_fuzzer_horus.errors import HorusError

_SERIES = "10.0"
_OLDEST = 2

_ARCHIVES = [
    Archive(
        "https://download.qemu.org/qemu-10.0.7.tar.xz",
        "faeea5d45a4d9bdde60716814eafadac4286f8a03ce757be632671e0eaa4ce0b",
    ),
    debian_snapshot(
        "qemu_10.0.13+ds.orig.tar.xz",
        sha1="7617726069d7b00c2b7bd10aea8077b005913e5f",
        sha256="6a0888e806c2ffc0c5f0733e974f9aea55491950d3c47c98669c8b236dde59ae",
    ),
    debian_snapshot(
        "qemu_10.0.2+ds.orig.tar.xz",
        sha1="0da721835b445ce31e3d69631ac878ebe218a6af",
        sha256="0901da33844a331bf8b3602b9c1fbd178e60b737c8e3ade678255bd090c9b9f1",
    ),
]


def unpack(tarball: Path, tree: Path) -> None:
    """Make the folder `tree`, and refuse a release of another series."""
    tree.mkdir()
    sources.unpack("QEMU", tarball, tree, "--exclude=roms/*")
    file = tree / "VERSION"
    version = file.read_text(errors="replace").strip() if file.is_file() else "unknown"
    release = re.fullmatch(rf"{re.escape(_SERIES)}\.(\d+)", version)
    # From .50 on, the numbers are those of the next series' candidates.
    if not (release and _OLDEST <= int(release[1]) < 50):
        raise HorusError(
            f"the VM needs QEMU {_SERIES}.{_OLDEST} or a later {_SERIES}.x, "
            f"and the version in {tarball.name} is {version}"
        )


def _from_debian(suite: str, folder: Path) -> Path:
    """A suite moves on to releases that Horus has not seen, so see that our hooks fit."""
    tarball = debian.download_upstream_source("qemu", suite, folder)
    if tarball.name not in (archive.name for archive in _ARCHIVES):
        unpack(tarball, folder / "qemu")
        patching.diff(folder / "qemu", qemu_patch())
    return tarball


QEMU = Source(
    f"QEMU {_SERIES}",
    "qemu-source",
    [partial(_from_debian, suite) for suite in ("trixie", "bookworm-backports")],
    _ARCHIVES,
    needs.QEMU_TARBALL_VARIABLE,
)
