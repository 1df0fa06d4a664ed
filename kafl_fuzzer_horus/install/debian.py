"""Fetching Debian's packages as an ordinary user, from the mirror that apt already uses.

The package lists are private, so the system's own apt files are left alone.
"""

import platform
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.install.steps import run_step

RELEASE = "bookworm"


def download_source(package: str, suite: str, folder: Path) -> list[Path]:
    """The tarballs of a source package."""
    mirror, _ = _mirrors()
    command = ["source", "--download-only", "--tar-only", package]
    return _download(package, [f"deb-src {mirror} {suite} main"], command, folder)


def download_binary(package: str, folder: Path) -> Path:
    """The newest .deb of a package for amd64, security updates included."""
    return download_binaries([package], folder)[0]


def download_binaries(packages: Sequence[str], folder: Path) -> list[Path]:
    """As `download_binary`, for several packages or apt patterns at once."""
    mirror, security_mirror = _mirrors()
    sources = [f"deb {mirror} {RELEASE} main"]
    if security_mirror:
        sources.append(f"deb {security_mirror} {RELEASE}-security main")
    return _download(", ".join(packages), sources, ["download", *packages], folder)


def unpack(package: Path, folder: Path) -> None:
    """Put the files of a .deb under `folder`, without installing it."""
    run_step(f"Unpacking {package.name}", ["dpkg-deb", "-x", package.absolute(), "."], folder)


def _mirrors() -> tuple[str, str | None]:
    """The addresses of the main archive and of the security archive."""
    if not shutil.which("apt-get"):
        raise HorusError("Debian's packages cannot be fetched without apt-get")
    listing = subprocess.run(
        ["apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"],
        capture_output=True,
        text=True,
        check=False,
    ).stdout
    targets = [line.split() for line in listing.splitlines() if len(line.split()) == 2]
    system = platform.freedesktop_os_release()
    names = {system.get("VERSION_CODENAME"), "oldstable", "stable", "testing", "unstable", "sid"}
    mirrors = [uri for release, uri in targets if release in names]
    if system.get("ID") != "debian" or not mirrors:
        raise HorusError("apt on this system uses no Debian mirror")
    # Other vendors name their suites after Debian's too.
    mirror = min(mirrors, key=lambda uri: not uri.rstrip("/").endswith("/debian"))
    return mirror, next((uri for release, uri in targets if release.endswith("-security")), None)


def _download(what: str, sources: list[str], command: list[str], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.absolute()) as temporary:
        private = Path(temporary)
        for name in ("lists/partial", "cache", "parts", "files"):
            (private / name).mkdir(parents=True)
        (private / "sources.list").write_text("\n".join(sources) + "\n")
        options = {
            "Dir::Etc::SourceList": private / "sources.list",
            "Dir::Etc::SourceParts": private / "parts",
            "Dir::State::Lists": private / "lists",
            "Dir::State::Status": "/dev/null",
            "Dir::Cache": private / "cache",
            "APT::Architecture": "amd64",
            "APT::Architectures": "amd64",
            "APT::Update::Error-Mode": "any",
            "Acquire::Languages": "none",
            "Acquire::Retries": "3",
        }
        # The system's update hooks would act on the system's lists.
        (private / "apt.conf").write_text(
            "#clear APT::Update;\n#clear Acquire::IndexTargets::deb::DEP-11;\n"
        )
        apt = ["apt-get", "-c", str(private / "apt.conf")]
        apt += [f"-o{key}={value}" for key, value in options.items()]
        run_step("Reading Debian's package lists", [*apt, "update"], private)
        run_step(f"Downloading {what}", [*apt, *command], private / "files")
        files = [file.replace(folder / file.name) for file in sorted((private / "files").iterdir())]
    if not files:
        raise HorusError(f"Debian's archive has no {what}")
    return files
