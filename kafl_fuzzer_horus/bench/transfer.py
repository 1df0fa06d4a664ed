"""One structure through stubs, and as msgpack in two ways. docs/speed.md gives the method."""

import fcntl
import os
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter
from typing import Any

import msgpack
import numpy as np

from kafl_fuzzer_horus.bench.rows import Spread, compare, spread
from kafl_fuzzer_horus.bench.workloads import one_core, prepare_workload
from kafl_fuzzer_horus.build import initramfs, toolchain
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.stubs.layout import read_layout
from kafl_fuzzer_horus.stubs.stub import Stub
from kafl_fuzzer_horus.vm.config import TIMEOUT_SECONDS_MAX
from kafl_fuzzer_horus.vm.machine import Result, Vm
from kafl_fuzzer_horus.vm.transport import HorusTransport

SIZES = [kib << 10 for kib in (1, 4, 15, 64, 256, 1024, 4096)]
DIRECTIONS = ("to_guest", "from_guest")

_STUB, _SHARED_BUFFER, _SERIAL = _WAYS = range(3)
_ORDER = struct.Struct("<6I")
_CALLS = 4
_FIXED_BYTES = 32 + 40 * _CALLS
_PIPE_BYTES = 1 << 20
_WARM_UP_ROUNDS = 2
_COMPARISON = np.dtype([("site", "<u8"), ("left", "<u8"), ("right", "<u8")])


@dataclass(frozen=True)
class Transfer:
    bytes: int
    direction: str
    rounds: int
    stub: Spread
    virtio_serial: Spread
    shared_buffer: Spread
    ratio: float  # of the medians: virtio-serial / stub
    p: float
    shared_buffer_ratio: float
    shared_buffer_p: float


class _Message:
    """Of about `size` bytes, in the form that each way starts from. The guest makes the same."""

    def __init__(self, size: int) -> None:
        per_call = (size - _FIXED_BYTES) // _CALLS
        comparisons = per_call // 4 // _COMPARISON.itemsize
        addresses = (per_call - comparisons * _COMPARISON.itemsize) // 8
        self.counts = _CALLS, addresses, comparisons
        coverage = [0xFFFFFFFF81000000 + 40 * index for index in range(addresses)]
        compared = [(coverage[index], index, 8 * index) for index in range(comparisons)]
        calls = [(call, 2 * call, b"sendmmsg", coverage, compared) for call in range(_CALLS)]
        self.as_lists = addresses, calls
        arrays = {
            "coverage": np.array(coverage, np.uint64),
            "comparisons": np.array(compared, _COMPARISON),
        }
        records = [{"number": n, "result": r, "name": name, **arrays} for n, r, name, *_ in calls]
        self.as_fields = {"id": addresses, "calls": records}
        self.sum = _sum_of_lists(self.as_lists)


def _sum_of_lists(report: Any) -> int:
    total: int = report[0]
    for number, result, name, coverage, comparisons in report[1]:
        total += number + result + sum(name) + sum(coverage) + sum(map(sum, comparisons))
    return total % 2**64


def _sum_of_views(report: Any) -> int:
    total: int = report.id
    add = np.add.reduce
    for call in report.calls:
        total += call.number + call.result + sum(call.name)
        total += int(add(np.frombuffer(call.coverage, np.uint64)))
        total += int(add(np.frombuffer(call.comparisons.raw, np.uint64)))
    return total % 2**64


class _Guest:
    def __init__(self, vm: Vm, port_in: int, port_out: int, sender: ThreadPoolExecutor) -> None:
        assert isinstance(vm.transport, HorusTransport)
        header = Path(__file__).with_name("transfer.h")
        self._report, self._message, self._answer = (
            Stub(vm.transport.memory, number, read_layout(header, f"struct {name}"))
            for number, name in enumerate(("report", "message", "answer"), 1)
        )
        self._vm, self._port_in, self._port_out, self._sender = vm, port_in, port_out, sender

    def time(self, way: int, direction: str, report: _Message) -> float:
        """From the sender's values until the receiver has added them all up."""
        os.ftruncate(self._port_out, 0)
        start = perf_counter()
        if direction == "to_guest":
            self._send(way, report)
            seconds, total = perf_counter() - start, self._answer.read().sum
        else:
            total, seconds = self._receive(way, report), perf_counter() - start
        if total != report.sum:
            raise HorusError(f"the two sides read different data ({direction}, way {way})")
        return seconds

    def _run(self, way: int, to_guest: bool, report: _Message, size: int = 0) -> None:
        if self._vm.run(_ORDER.pack(way, to_guest, *report.counts, size)) != Result.SUCCESS:
            raise HorusError("the benchmark's guest crashed or timed out")

    def _send(self, way: int, report: _Message) -> None:
        message = b"" if way == _STUB else msgpack.packb(report.as_lists)
        if way == _STUB:
            self._report.write(report.as_fields)
        elif way == _SHARED_BUFFER:
            self._message.write({"bytes": message})
        elif len(message) <= _PIPE_BYTES:
            os.write(self._port_in, message)
        else:
            self._sender.submit(os.write, self._port_in, message)
        self._run(way, True, report, len(message))

    def _receive(self, way: int, report: _Message) -> int:
        self._run(way, False, report)
        if way == _STUB:
            return _sum_of_views(self._report.read())
        if way == _SHARED_BUFFER:
            message = self._message.read().bytes
        else:
            message = os.pread(self._port_out, os.fstat(self._port_out).st_size, 0)
        return _sum_of_lists(msgpack.unpackb(message, use_list=False))


def measure(folder: Path, rounds: int) -> Iterator[Transfer]:
    with _booted(folder) as guest:
        for size in SIZES:
            report = _Message(size)
            for direction in DIRECTIONS:
                seconds: list[list[float]] = [[] for _ in _WAYS]
                for _ in range(_WARM_UP_ROUNDS + rounds):
                    for way in _WAYS:
                        # Each timed transfer follows one of its kind, as in a campaign.
                        if size <= _PIPE_BYTES:
                            guest.time(way, direction, report)
                        seconds[way].append(guest.time(way, direction, report))
                stub, shared, serial = (each[_WARM_UP_ROUNDS:] for each in seconds)
                yield Transfer(
                    *(size, direction, rounds),
                    *(spread(stub), spread(serial), spread(shared)),
                    *compare(serial, stub),
                    *compare(shared, stub),
                )


@contextmanager
def _booted(folder: Path) -> Iterator[_Guest]:
    toolchain.require("This benchmark", {"msgpack.h": "libmsgpack-dev"})
    initrd, port = folder / "initrd", folder / "port"
    source = Path(__file__).with_name("transfer_guest.c")
    library = "msgpack-c" if toolchain.is_present("libmsgpack-c.a") else "msgpackc"  # before 6.0
    initrd.write_bytes(initramfs.pack(source, libraries=[library]))
    os.mkfifo(port.with_suffix(".in"))
    paths = str(port).replace(",", ",,")
    devices = [
        *("-chardev", f"file,id=rpc,path={paths}.out,append=on,input-path={paths}.in"),
        *("-device", "virtio-serial-device", "-device", "virtserialport,chardev=rpc"),
    ]
    planted = prepare_workload("planted", folder).vm
    # With no restore, which would cost the baseline's devices more than it costs a stub.
    config = replace(
        planted,
        initrd=initrd,
        # Without ticks, a guest that waits for the port's data skips straight to its timeout.
        append=f"{planted.append} nohz=off",
        harness=None,
        memory_mb=256,
        reload=0,
        wall_timeout=TIMEOUT_SECONDS_MAX,
        extra=devices,
    )
    with ExitStack() as stack:
        stack.enter_context(one_core())
        sender = stack.enter_context(ThreadPoolExecutor(1))
        # Opened for reading too, so that neither end waits for the other.
        held = stack.enter_context(port.with_suffix(".in").open("r+b", buffering=0))
        port_in = stack.enter_context(port.with_suffix(".in").open("wb")).fileno()
        port_out = stack.enter_context(port.with_suffix(".out").open("w+b")).fileno()
        fcntl.fcntl(port_in, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        vm = stack.enter_context(Vm(config))
        held.close()
        yield _Guest(vm, port_in, port_out, sender)
