"""Executions per second, and where one execution's time goes. docs/speed.md gives the method."""

import os
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from time import perf_counter

from kafl_fuzzer_horus.bench.campaigns import run_campaign
from kafl_fuzzer_horus.bench.workloads import Workload, one_core
from kafl_fuzzer_horus.examples.catalogue import EXAMPLES
from kafl_fuzzer_horus.inputs.havoc import Havoc
from kafl_fuzzer_horus.native import c_bytes, lib
from kafl_fuzzer_horus.vm.executor import standalone_executor
from kafl_fuzzer_horus.vm.machine import Vm

LARGE_BYTES = 64 << 10

_ROUND_TRIPS = 20_000
_PROFILE_SECONDS = 0.5
_BATCH = 256


@dataclass(frozen=True)
class Costs:
    """Seconds for each execution."""

    mutate: float
    signal: float  # and whatever else the worker does between batches
    restore: float
    run: float
    novelty: float


def inputs_of(workload: Workload) -> dict[str, bytes]:
    padding = Random(0).randbytes(LARGE_BYTES - len(workload.data))
    return {"small": workload.data, "large": workload.data + padding}


def round_trip() -> float:
    """The seconds that one byte takes to another process on the same core, and back."""
    ours, theirs = socket.socketpair()
    with one_core(), ours, theirs:
        if not (echo := os.fork()):
            ours.close()
            os._exit(lib.horus_bounce(theirs.fileno(), _ROUND_TRIPS))
        start = perf_counter()
        ours.send(b".")
        lib.horus_bounce(ours.fileno(), _ROUND_TRIPS - 1)
        os.waitpid(echo, 0)
        return (perf_counter() - start) / _ROUND_TRIPS


def campaign_rate(
    workload: Workload, data: bytes, flags: Sequence[str], seed: int, seconds: float, folder: Path
) -> int:
    seeds = folder / "seeds"
    seeds.mkdir(exist_ok=True)
    (seeds / "seed").write_bytes(data)
    vm, name = workload.vm, workload.name
    guest = [f"--example={name}"] if name in EXAMPLES else [f"--kernel={vm.kernel}"]
    guest += [f"--machine={vm.machine}", f"--memory={vm.memory_mb}", f"--seed-dir={seeds}"]
    return run_campaign(name, [*guest, *flags], seed, seconds, folder).execs_per_sec


def profile(workload: Workload) -> dict[str, Costs]:
    """Havoc on each input, once its mutants have been through the translator."""
    with one_core(), Vm(workload.vm) as vm:
        vm.batch.native.is_timed = True
        return {size: _costs(vm, data) for size, data in inputs_of(workload).items()}


def _costs(vm: Vm, data: bytes) -> Costs:
    executor, times = standalone_executor(vm, data), vm.batch.native.times
    havoc = Havoc(vm)
    for _ in ("warm-up", "timed"):
        times.restore_ns = times.run_ns = times.novelty_ns = 0
        running, execs, start = 0.0, executor.execs, perf_counter()
        while (total := perf_counter() - start) < _PROFILE_SECONDS:
            lib.horus_havoc_fill(havoc.native, vm.batch.native, c_bytes(data), c_bytes(b""), _BATCH)
            filled = perf_counter()
            executor.run_filled("afl_havoc")
            running += perf_counter() - filled
    in_vm = [ns / 1e9 for ns in (times.restore_ns, times.run_ns, times.novelty_ns)]
    parts = total - running, running - sum(in_vm), *in_vm
    return Costs(*(seconds / (executor.execs - execs) for seconds in parts))
