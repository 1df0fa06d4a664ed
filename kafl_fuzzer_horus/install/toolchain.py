"""The programs and libraries that building an x86-64 guest needs."""

import platform
import shutil
import subprocess
from collections.abc import Mapping

from kafl_fuzzer_horus.errors import HorusError

CROSS_PREFIX = "" if platform.machine() == "x86_64" else "x86_64-linux-gnu-"
GUEST_GCC = f"{CROSS_PREFIX}gcc"
GUEST_GCC_PACKAGE = "gcc-x86-64-linux-gnu" if CROSS_PREFIX else "gcc"


def require(purpose: str, packages: Mapping[str, str]) -> None:
    """`packages` gives the Debian package of each program, or header of the host, in need."""
    missing = sorted({package for need, package in packages.items() if not _present(need)})
    if missing:
        raise HorusError(f"{purpose} needs more packages: apt-get install {' '.join(missing)}")


def _present(need: str) -> bool:
    if not need.endswith(".h"):
        return shutil.which(need) is not None
    if not shutil.which("gcc"):
        return False
    probe = ["gcc", "-E", "-include", need, "-xc", "/dev/null"]
    return subprocess.run(probe, capture_output=True, check=False).returncode == 0
