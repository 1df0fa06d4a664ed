"""Getting a source tarball: from the cache, the system's mirror, or a permanent archive."""

import hashlib
import http.client
import os
import sys
import tempfile
import urllib.request
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kafl_fuzzer_horus.build import debian
from kafl_fuzzer_horus.build.cache import cached_build, is_cached
from kafl_fuzzer_horus.build.steps import run_step, step
from kafl_fuzzer_horus.errors import HorusError

MIRROR_VARIABLE = "HORUS_MIRROR"

_TARBALL = "source.tar.xz"
_SILENCE_SECONDS = 60
_BYTES_MAX = 1 << 30
_CHUNK_BYTES = 1 << 20

# Puts a checked tarball somewhere in the empty folder that it is given.
Download = Callable[[Path], Path]


class Archive(NamedTuple):
    """A file that stays at its address for good."""

    url: str
    sha256: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def debian_snapshot(name: str, *, sha1: str, sha256: str) -> Archive:
    """Debian keeps every file that it ever had, by its SHA-1."""
    return Archive(f"https://snapshot.debian.org/file/{sha1}/{name}", sha256)


@dataclass(frozen=True)
class Source:
    """A series of releases, any of which will do."""

    title: str
    cache_name: str
    from_debian: Sequence[Download]
    archives: Sequence[Archive]
    variable: str | None = None  # in which the user may name a tarball

    def identity(self) -> str:
        """Tells one source from another, without fetching or reading it."""
        if named := self._named():
            return f"{named} {named.stat().st_size} {named.stat().st_mtime}"
        return " ".join(archive.sha256 for archive in self.archives)

    def tarball(self) -> Path:
        """It is fetched if need be."""
        return self._named() or (
            cached_build(self.cache_name, [self.identity()], self._fetch) / _TARBALL
        )

    def origin(self) -> str:
        """Where `tarball` would look first."""
        if named := self._named():
            return str(named)
        if is_cached(self.cache_name, [self.identity()]):
            return "the cache"
        return self._downloads()[0][0]

    def _named(self) -> Path | None:
        name = self.variable and os.environ.get(self.variable)
        if name and not Path(name).is_file():
            raise HorusError(f"{self.variable} names {name}, which is not a file")
        return Path(name).absolute() if name else None

    def _downloads(self) -> list[tuple[str, Download]]:
        """Each way to get the source, best first, with the name of its place."""
        if mirror := _users_mirror():
            return [
                (f"${MIRROR_VARIABLE}", partial(_download, each._replace(url=mirror + each.name)))
                for each in self.archives
            ]
        from_debian = self.from_debian if debian.has_mirror() else []
        return [
            *(("Debian's mirror", download) for download in from_debian),
            *((each.url.split("/")[2], partial(_download, each)) for each in self.archives),
        ]

    def _fetch(self, products: Path) -> None:
        failures = []
        for place, download in self._downloads():
            with tempfile.TemporaryDirectory(dir=products) as folder:
                try:
                    download(Path(folder)).rename(products / _TARBALL)
                except HorusError as error:
                    failures.append(f"  {place}: {error}")
                    print(f"{self.title} did not come from {place}", file=sys.stderr)
                else:
                    return
        name = self.archives[0].name
        advice = f"cannot get the source of {self.title}: put {name} in a folder and set "
        advice += f"{MIRROR_VARIABLE} to it"
        advice += f", or {self.variable} to any tarball of {self.title}" if self.variable else ""
        raise HorusError("\n".join([f"{advice}. These were tried:", *failures]))


def unpack(title: str, tarball: Path, tree: Path, *flags: str) -> None:
    """Unpack into an existing folder, without the tarball's own top folder."""
    command = ["tar", "--strip-components=1", "--no-same-owner", *flags, "-xf", str(tarball)]
    run_step(f"Unpacking {title}", command, tree, {"XZ_OPT": "-T0"})


def _users_mirror() -> str | None:
    """As an address that ends in a slash."""
    mirror = os.environ.get(MIRROR_VARIABLE)
    if not mirror:
        return None
    return (mirror if "://" in mirror else Path(mirror).absolute().as_uri()).rstrip("/") + "/"


def _download(archive: Archive, folder: Path) -> Path:
    file, digest = folder / archive.name, hashlib.sha256()
    with step(f"Downloading {archive.name}") as show, file.open("wb") as output:
        try:
            with urllib.request.urlopen(archive.url, timeout=_SILENCE_SECONDS) as response:
                while output.tell() < _BYTES_MAX and (chunk := response.read(_CHUNK_BYTES)):
                    output.write(chunk)
                    digest.update(chunk)
                    show(f"{output.tell() >> 20} MiB")
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise HorusError(f"{archive.name}: {getattr(error, 'reason', error)}") from error
        if digest.hexdigest() != archive.sha256:
            raise HorusError(f"{archive.name} has the wrong SHA-256, {digest.hexdigest()}")
    return file
