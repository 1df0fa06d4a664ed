"""What this machine has and lacks for each part of Horus. It builds nothing."""

import importlib.util
import os
import platform
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.install import kernel, portable_vm, toolchain
from kafl_fuzzer_horus.install.cache import cache_folder
from kafl_fuzzer_horus.vm.qemu_nyx import KVM_DEVICE

_GIB = 1 << 30
_BUILD_BYTES = 3 * _GIB
_WORKER_BYTES = _GIB // 2


class Check(NamedTuple):
    subject: str
    passed: bool
    detail: str  # what is there, or what to do
    is_essential: bool = False


def examine_machine(programs: Mapping[str, Mapping[str, str]]) -> Iterator[Check]:
    """`programs` gives, for each optional feature, the programs that it runs and their packages."""
    yield _host()
    try:
        cache = cache_folder()
    except HorusError as error:
        yield Check("cache", False, str(error), is_essential=True)
    else:
        yield _cache(cache)
        yield _vm(cache)
        yield _build_tools("example kernel", cache / "example-kernel", kernel.NEEDS)
    yield from (_tools(feature, packages) for feature, packages in programs.items())
    has_matplotlib = importlib.util.find_spec("matplotlib") is not None
    advice = "pip install matplotlib"
    yield Check("plot", has_matplotlib, "matplotlib" if has_matplotlib else advice)
    yield _kvm()
    yield _processor_trace()


def _host() -> Check:
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    workers = max(min(cores, memory // _WORKER_BYTES), 1)
    detail = f"{platform.machine()}, cores: {cores}, {memory / _GIB:.1f} GiB: try -p {workers}"
    return Check("host", True, detail)


def _cache(folder: Path) -> Check:
    free = shutil.disk_usage(folder).free
    detail = f"{folder}, {free / _GIB:.1f} GiB free"
    if not os.access(folder, os.W_OK):
        return Check("cache", False, f"{folder} is read-only: for builds, set HORUS_CACHE")
    try:
        kernel.check_folders(folder)
    except HorusError as error:
        return Check("cache", False, f"{error}, with HORUS_CACHE")
    if free < _BUILD_BYTES:
        advice = f"the first builds need {_BUILD_BYTES // _GIB}: make room, or set HORUS_CACHE"
        return Check("cache", False, f"{detail}; {advice}")
    return Check("cache", True, detail)


def _vm(cache: Path) -> Check:
    folder = cache / portable_vm.NAME
    check = _build_tools("portable VM", folder, portable_vm.NEEDS)._replace(is_essential=True)
    if check.passed and not _is_built(folder) and not portable_vm.has_firmware():
        return check._replace(passed=False, detail="apt-get install qemu-system-data seabios")
    return check


def _is_built(folder: Path) -> bool:
    return any(folder.glob("results/*"))


def _build_tools(subject: str, folder: Path, packages: Mapping[str, str]) -> Check:
    tools = _tools(subject, packages)
    if _is_built(folder):
        rebuilding = "" if tools.passed else f"; to rebuild it: {tools.detail}"
        return Check(subject, True, f"a build is in the cache{rebuilding}")
    later = "not built yet; its first use builds it, in minutes"
    return tools._replace(detail=later) if tools.passed else tools


def _tools(subject: str, packages: Mapping[str, str]) -> Check:
    try:
        toolchain.require("it", packages)
    except HorusError as error:
        return Check(subject, False, str(error))
    return Check(subject, True, ", ".join(packages))


def _kvm() -> Check:
    if not KVM_DEVICE.exists():
        return Check("KVM", False, f"there is no {KVM_DEVICE}; only QEMU-Nyx needs it")
    if not os.access(KVM_DEVICE, os.R_OK | os.W_OK):
        advice = "for QEMU-Nyx, join the group that owns it"
        return Check("KVM", False, f"no permission to use {KVM_DEVICE}: {advice}")
    return Check("KVM", True, str(KVM_DEVICE))


def _processor_trace() -> Check:
    has_it = "intel_pt" in Path("/proc/cpuinfo").read_text().split()
    detail = "the CPU has it" if has_it else "the CPU lacks it; only QEMU-Nyx's tracing needs it"
    return Check("Intel PT", has_it, detail)
