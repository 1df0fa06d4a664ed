"""Telling QEMU-Nyx from the portable VM, and what it needs that the portable VM does not."""

import os
import re
import subprocess
from pathlib import Path

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.text import one_line

KVM_DEVICE = Path("/dev/kvm")

# Beside those of the portable VM. A disk's two files are named after its link, `image`.
SNAPSHOT_FILES = [
    *("fast_snapshot.mem_meta", "fs_cache.meta", "global.state", "horus.state"),
    *("fs_drv_image.khash", "fs_drv_image.pcow"),
]
# It aborts unless these exist, though it gets its socket as a descriptor.
WORKER_FILES = ["interface_{}", "page_cache.lock", "page_cache.addr", "page_cache.dump"]

_PROBE_SECONDS = 30
_NOT_LOADED = 127  # a shared library is missing


def is_qemu_nyx(qemu: Path, *, horus: bool) -> bool:
    """False for a portable VM. Raises if it is neither, or could not run a campaign."""
    properties = _device_properties(qemu)
    if "wall_timeout_ms" in properties:
        return False
    if "worker_id" not in properties:
        raise HorusError(f"{qemu} is not QEMU-Nyx: it has no `nyx` device")
    if horus and "horus" not in properties:
        raise HorusError(
            f"{qemu} was built without Horus: run `kafl patch-nyx` on its source tree and "
            "build it again, or drop --horus"
        )
    check_kvm()
    return True


def check_kvm() -> None:
    otherwise = "or drop --qemu-path to use the portable VM"
    try:
        os.close(os.open(KVM_DEVICE, os.O_RDWR))
    except PermissionError as error:
        raise HorusError(
            f"QEMU-Nyx needs permission to read and write {KVM_DEVICE}: "
            f"join the group that owns it and log in again, {otherwise}"
        ) from error
    except OSError as error:
        raise HorusError(
            f"QEMU-Nyx needs {KVM_DEVICE} ({error.strerror}): load KVM's module, {otherwise}"
        ) from error


def _device_properties(qemu: Path) -> list[str]:
    try:
        done = subprocess.run(
            [qemu, "-device", "nyx,help"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_SECONDS,
            check=False,
        )
    except OSError as error:
        raise HorusError(f"cannot run {qemu}: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise HorusError(
            f"{qemu} is not QEMU-Nyx: it does not answer `-device nyx,help`"
        ) from error
    if done.returncode < 0 or done.returncode == _NOT_LOADED:
        raise HorusError(f"{qemu} does not start: {one_line(done.stderr) or 'it crashed'}")
    return re.findall(r"^\s*(\w+)=", done.stdout.decode(errors="replace"), re.MULTILINE)
