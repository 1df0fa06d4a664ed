"""QEMU-Nyx: how to tell it from the portable VM, and what only it needs."""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.text import one_line
from kafl_fuzzer_horus.vm.backends.backend import Backend
from kafl_fuzzer_horus.vm.backends.portable import PORTABLE

KVM_DEVICE = Path("/dev/kvm")

QEMU_NYX = Backend(
    name="QEMU-Nyx",
    needs_pt=True,
    # A disk's two files are named after its link, `image`.
    snapshot_files=(
        *("fast_snapshot.mem_meta", "fs_cache.meta", "global.state"),
        *("horus.state", "horus.ignored", "fs_drv_image.khash", "fs_drv_image.pcow"),
    ),
    # It aborts unless these exist, though it gets its socket as a descriptor.
    worker_files=("interface_{}", "page_cache.lock", "page_cache.addr", "page_cache.dump"),
)

_PROBE_SECONDS = 30
_NOT_LOADED = 127  # a shared library is missing
_DUMPED_PAGES_MAX = 64  # for one input

_Result = TypeVar("_Result")


def backend_of(qemu: Path, *, horus: bool) -> Backend:
    """Raises if the program is no VM that we know, or could not run a campaign."""
    properties = _device_properties(qemu)
    if "wall_timeout_ms" in properties:
        return PORTABLE
    if "worker_id" not in properties:
        raise HorusError(f"{qemu} is not QEMU-Nyx: it has no `nyx` device")
    if horus and "horus" not in properties:
        raise HorusError(
            f"{qemu} was built without Horus: run `kafl patch-nyx` on its source tree and "
            "build it again, or drop --horus"
        )
    check_kvm()
    return QEMU_NYX


def rerun_with_missing_pages(aux: Any, run: Callable[[bool], _Result], traced: bool) -> _Result:
    """The true result of a run that has ended with `page_not_found` set in the aux buffer.

    PT's decoder lacked a page of code, so QEMU-Nyx reported success whatever the guest did. It
    says the same of the run in which it dumps that page. `run(traced)` runs the input again.
    """
    dumped: set[int] = set()
    while aux.missing_page not in dumped and len(dumped) < _DUMPED_PAGES_MAX:
        dumped.add(aux.missing_page)
        aux.page_dump_address, aux.page_dump_mode, aux.changed = aux.missing_page, True, True
        run(traced)
        result = run(traced)
        if not aux.page_not_found:
            return result
    # The page cannot be had. A traced run is not decoded, so it has a verdict, though no edges.
    aux.page_not_found = False
    return run(True)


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
