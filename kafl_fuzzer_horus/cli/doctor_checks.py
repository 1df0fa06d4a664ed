"""What this machine has and lacks for each part of Horus. It builds and fetches nothing."""

import importlib.util
import os
import platform
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from kafl_fuzzer_horus.build import kernel, needs, portable_vm, toolchain
from kafl_fuzzer_horus.build.cache import cache_folder
from kafl_fuzzer_horus.build.distribution import remedy
from kafl_fuzzer_horus.build.linux_source import EXAMPLE_LINUX
from kafl_fuzzer_horus.build.qemu_source import QEMU
from kafl_fuzzer_horus.build.sources import Source
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.examples import kernel as example_kernel
from kafl_fuzzer_horus.target import source_lines
from kafl_fuzzer_horus.triage import debugging
from kafl_fuzzer_horus.vm.backends.qemu_nyx import KVM_DEVICE

EXAMPLE_KERNEL = "example kernel"

_GIB = 1 << 30
_BUILD_BYTES = 3 * _GIB
_WORKER_BYTES = _GIB // 2


class Check(NamedTuple):
    subject: str
    passed: bool
    detail: str  # what is there, or what to do
    is_essential: bool = False
    lacks: Mapping[str, str] = {}  # with Debian's package for each


def examine_machine() -> Iterator[Check]:
    yield _host()
    try:
        cache = cache_folder()
    except HorusError as error:
        yield Check("cache", False, str(error), is_essential=True)
    else:
        yield _cache(cache)
        yield _vm()._replace(is_essential=True)
        yield _example_kernel(cache)
    yield _tools("user space", needs.USER_SPACE)
    yield _tools("source lines", source_lines.NEEDS)
    yield _tools("replay --gdb", debugging.NEEDS)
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


def _vm() -> Check:
    check = _build("portable VM", portable_vm.is_built, QEMU, needs.vm())
    if not (check.passed and portable_vm.is_built()):
        return check
    # Its libraries may have gone since, or the cache may come from another system.
    program = portable_vm.portable_vm()
    try:
        subprocess.run([program, "-version"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        advice = f"remove {cache_folder(portable_vm.NAME)} to have it built again"
        return Check(check.subject, False, f"the build in the cache does not start: {advice}")
    return check


def _example_kernel(cache: Path) -> Check:
    check = _build(EXAMPLE_KERNEL, example_kernel.is_built, EXAMPLE_LINUX, needs.EXAMPLE_KERNEL)
    try:
        if check.passed and not example_kernel.is_built():
            kernel.check_folders(cache)
    except HorusError:
        return Check(check.subject, False, "it cannot be built in this cache")
    return check


def _build(
    subject: str, is_built: Callable[[], bool], source: Source, packages: Mapping[str, str]
) -> Check:
    tools = _tools(subject, packages)
    try:
        if is_built():
            rebuilding = "" if tools.passed else f"; to rebuild it, {tools.detail}"
            return Check(subject, True, f"a whole build is in the cache{rebuilding}")
        origin = source.origin()
    except HorusError as error:
        return Check(subject, False, str(error))
    if not os.access(cache_folder(), os.W_OK):
        return Check(subject, False, "it is not built, and the cache is read-only")
    later = f"its next use builds it in minutes, with {source.title} from {origin}"
    return tools._replace(detail=later) if tools.passed else tools


def _tools(subject: str, packages: Mapping[str, str]) -> Check:
    if lacks := toolchain.missing(packages):
        return Check(subject, False, f"it needs more packages: {remedy(lacks)}", lacks=lacks)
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
