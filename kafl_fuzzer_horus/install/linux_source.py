"""Getting a Linux source tree: Debian's package, or a tarball that the user names."""

import os
import tempfile
from pathlib import Path

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.install import debian
from kafl_fuzzer_horus.install.cache import cached_build
from kafl_fuzzer_horus.install.steps import run_step

_NAMED_TARBALL = "HORUS_LINUX_SOURCE"
_EXAMPLE_VERSION = "6.1"


def debian_tarball(version: str) -> Path:
    """The tarball in Debian's linux-source package, fetched once."""
    package = f"linux-source-{version}"

    def fetch(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as temporary:
            files = Path(temporary)
            debian.unpack(debian.download_binary(package, files), files)
            (files / f"usr/src/{package}.tar.xz").rename(folder / "linux.tar.xz")

    return cached_build(package, [package], fetch) / "linux.tar.xz"


def example_identity() -> str:
    """Tells one source of the example kernel from another, without fetching or reading it."""
    named = _named_tarball()
    return f"{named} {named.stat().st_size} {named.stat().st_mtime}" if named else _EXAMPLE_VERSION


def example_tarball() -> Path:
    """The source of the example kernel."""
    if named := _named_tarball():
        return named
    try:
        return debian_tarball(_EXAMPLE_VERSION)
    except HorusError as error:
        raise HorusError(
            f"{error}\nTo do without Debian's linux-source-{_EXAMPLE_VERSION}, "
            f"set {_NAMED_TARBALL} to a tarball of Linux {_EXAMPLE_VERSION} from kernel.org"
        ) from error


def unpack(tarball: Path, tree: Path) -> None:
    """Unpack into an existing folder, without the tarball's own top folder."""
    command = ["tar", "--strip-components=1", "--no-same-owner", "-xf", str(tarball)]
    run_step("Unpacking the kernel source", command, tree, {"XZ_OPT": "-T0"})


def _named_tarball() -> Path | None:
    name = os.environ.get(_NAMED_TARBALL)
    if name and not Path(name).is_file():
        raise HorusError(f"{_NAMED_TARBALL} names {name}, which is not a file")
    return Path(name).absolute() if name else None
