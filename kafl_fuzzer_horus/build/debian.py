"""Fetching Debian's packages as an ordinary user, from the mirror that apt already uses.

The package lists are private, so the system's own apt files are left alone. apt checks each file
against its hash in those lists, which Debian signs.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kafl_fuzzer_horus.build.distribution import is_debian, os_release
from kafl_fuzzer_horus.build.steps import run_step
from kafl_fuzzer_horus.errors import HorusError

RELEASE = os_release().get("VERSION_CODENAME", "stable")


def has_mirror() -> bool:
    try:
        mirrors()
    except HorusError:
        return False
    return True


def download_upstream_source(package: str, suite: str, folder: Path) -> Path:
    """The tarball that a source package has from its makers, without Debian's patches."""
    mirror, _ = mirrors()
    command = ["source", "--download-only", "--tar-only", "--only-source", package]
    files = _download(package, [f"deb-src {mirror} {suite} main"], command, folder)
    if not (upstream := [file for file in files if ".orig.tar." in file.name]):
        raise HorusError(f"Debian's {package} comes without its makers' tarball")
    return upstream[0]


def download_binary(package: str, folder: Path, release: str = RELEASE) -> Path:
    """The newest .deb of a package for amd64, security updates included."""
    return download_binaries([package], folder, release)[0]


def download_binaries(packages: Sequence[str], folder: Path, release: str = RELEASE) -> list[Path]:
    """As `download_binary`, for several packages or apt patterns at once."""
    mirror, security_mirror = mirrors()
    sources = [f"deb {mirror} {release} main"]
    if security_mirror and release != "sid" and not release.endswith("-backports"):
        sources.append(f"deb {security_mirror} {release}-security main")
    return _download(", ".join(packages), sources, ["download", *packages], folder)


def unpack(package: Path, folder: Path) -> None:
    """Put the files of a .deb under `folder`, without installing it."""
    run_step(f"Unpacking {package.name}", ["dpkg-deb", "-x", package.absolute(), "."], folder)


def mirrors() -> tuple[str, str | None]:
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
    names = {RELEASE, "oldstable", "stable", "testing", "unstable", "sid"}
    main = [uri for release, uri in targets if release in names]
    if not is_debian() or not main:
        raise HorusError("apt on this system uses no Debian mirror")
    # Other vendors name their suites after Debian's too.
    mirror = min(main, key=lambda uri: not uri.rstrip("/").endswith("/debian"))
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
