"""Newer kernels and another compiler build, boot and fuzz. `make trials` runs these, on Debian."""

import json
import shutil
from pathlib import Path

import pytest

from kafl_fuzzer_horus.build import SOURCES, debian, linux_source

pytestmark = pytest.mark.usefixtures("qemu")

CLANG = "clang-19"  # which Debian 12 and 13 both have
PLANTED = SOURCES / "agent/harnesses/planted.c"
SUITES = ["sid", "trixie-backports"]


def newest_tarball(folder):
    """Backports is at times ahead of sid."""
    found = []
    for suite in SUITES:
        for package in debian.download_binaries(["?name(^linux-source-[0-9.]+$)"], folder, suite):
            series = package.name.removeprefix("linux-source-").partition("_")[0]
            found.append((tuple(map(int, series.split("."))), package))
    debian.unpack(max(found)[1], folder)
    return next(folder.glob("usr/src/linux-source-*.tar.xz"))


@pytest.fixture
def tree(request, tmp_path):
    folder = tmp_path / "linux"
    folder.mkdir()
    if request.param == "newest":
        linux_source.unpack(newest_tarball(tmp_path / "downloads"), folder)
    else:
        linux_source.unpack(linux_source.debian_tarball(request.param), folder)
    yield folder
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize(
    ("tree", "flags"),
    [
        ("6.12", ["--enable=EXT4_FS", "--enable=NF_TABLES", "--enable=USB_HID"]),
        ("newest", []),
        ("6.12", [f"--compiler={CLANG}"]),
    ],
    ids=["6.12", "newest", "clang"],
    indirect=["tree"],
)
def test_the_planted_bug_is_found(kafl, tree, flags):
    kafl("install-agent", tree, "--harness", PLANTED, "--build", *flags, timeout=7200)
    image = Path("horus-build/arch/x86/boot/bzImage")
    kafl("fuzz", "--horus", "--kernel", image, "-w", "work", "--abort-exec", 100_000, timeout=600)
    findings = json.loads(kafl("status", "-w", "work", "--json").stdout)["findings"]
    assert {finding["title"] for finding in findings} == {
        "KASAN: slab-out-of-bounds Write in planted_store_label"
    }
