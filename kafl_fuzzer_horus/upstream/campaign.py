"""Runs kAFL's own manager and workers, on either VM."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.text import one_line
from kafl_fuzzer_horus.upstream.names import kafl, wrap
from kafl_fuzzer_horus.upstream.redqueen import use_horus_redqueen
from kafl_fuzzer_horus.upstream.settings import settle
from kafl_fuzzer_horus.upstream.transport import add_device_options, use_horus_buffers
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.memory_file import MemoryFile
from kafl_fuzzer_horus.workdir.folder import WorkDir
from kafl_fuzzer_horus.workdir.own_files import snapshot_files
from kafl_fuzzer_horus.workdir.records import KINDS

_CAUSE_BYTES = 4096


def run_campaign(
    settings: Any, vm: VmConfig, workdir: WorkDir, seeds: Sequence[bytes], random_seed: int
) -> None:
    settle(settings, vm, workdir.path)
    _lift_gates(vm)
    _use_claimed_workdir(workdir, seeds)
    add_device_options(vm)
    if vm.horus:
        use_horus_buffers(vm)
        use_horus_redqueen(random_seed)
    wrap("manager.statistics:ManagerStatistics.write_statistics", _write_for_status_too)
    cause = _watch_for_failure()
    try:
        refused = kafl("manager.core:start")(settings)
    except SystemExit as ending:
        refused = ending.code
    finally:
        for name in ("horus_ram_*", "horus_layout_*"):
            for link in filter(Path.is_symlink, workdir.path.glob(name)):
                link.unlink()
    if refused:
        raise HorusError("kAFL did not start: its own message is above")
    if cause.size:
        raise HorusError(one_line(cause.tail(_CAUSE_BYTES).splitlines()[0]))


def _lift_gates(vm: VmConfig) -> None:
    """The VM has been checked already, and neither kind must have PT."""
    gates = ["check_vmx_pt", "check_qemu_version"] + ["vmx_pt_check_addrn"] * (
        not vm.backend.needs_pt
    )
    for gate in gates:
        wrap(f"common.self_check:{gate}", lambda *_: True)


def _use_claimed_workdir(workdir: WorkDir, seeds: Sequence[bytes]) -> None:
    """kAFL would delete the whole folder, overwrite files in imports/, and reuse inputs' names."""

    def prepare(original: Callable[[Any], bool], settings: Any) -> bool:
        if workdir.holds_earlier_campaign:
            workdir.replace_campaign()
        for stale in (*snapshot_files(workdir.path), workdir.path / "kafl_socket"):
            stale.unlink(missing_ok=True)
        for seed in seeds:
            workdir.write(workdir.seed_path(seed), seed)
        numbers = (number for kind in KINDS for number in workdir.numbers(kind))
        kafl("manager.node:QueueNode").NextID = max(numbers, default=0) + 1
        return original(SimpleNamespace(workdir=settings.workdir, purge=False, resume=True))

    wrap("manager.core:prepare_working_dir", prepare)
    wrap("manager.core:copy_seed_files", lambda *_: bool(seeds))


def _write_for_status_too(original: Callable[[Any], None], statistics: Any) -> None:
    data = statistics.data
    seconds = time.time() - data["start_time"]
    data["horus"] = {"seconds": seconds, "counters": {"execs": data["total_execs"]}}
    original(statistics)


def _watch_for_failure() -> MemoryFile:
    """kAFL ends with success even if every worker died. The file's first line says why they did."""
    aborts, cause = MemoryFile("aborts"), MemoryFile("cause")

    def abort(original: Callable[[Any], None], qemu: Any) -> None:
        message = one_line(qemu.qemu_aux_buffer.get_misc_buf())
        os.write(aborts.fd, f"the VM stopped: {message}\n".encode())
        original(qemu)

    def loop(original: Callable[[Any], None], manager: Any) -> None:
        try:
            original(manager)
        except SystemExit as ending:
            if not str(ending).startswith("Exit on"):
                os.write(cause.fd, aborts.tail(_CAUSE_BYTES) + f"kAFL gave up: {ending}".encode())
            raise

    wrap("worker.qemu:qemu.handle_habort", abort)
    wrap("manager.manager:ManagerTask.loop", loop)
    return cause
