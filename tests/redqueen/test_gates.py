"""The stage against real guests. Every run is bounded by executions, not by time."""

import json
import re
import zlib
from itertools import chain
from pathlib import Path
from random import Random

import pytest

from kafl_fuzzer_horus.stages.redqueen.solver import Solver
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.executor import Executor
from kafl_fuzzer_horus.vm.machine import Result, Vm

GUESTS = Path(__file__).with_name("guests")
GATES = re.findall(r"(?<!#define )ENTRY\((\w+)\)", (GUESTS / "gates.h").read_text())
# 32-bit code compares these 64-bit values in halves.
BEYOND_32_BITS = {"decimal", "hex", "fixed_width_hex", "wide_128"}


class Queue:
    """A campaign with no stage but Redqueen."""

    def __init__(self, seeds):
        self.inputs = list(seeds)
        self.opened = set()

    def found(self, outcome):
        if not outcome.report:
            self.inputs.append(outcome.input.payload)
        else:
            self.opened.add(outcome.report.log)

    def execs_left(self):
        return 1 << 30


@pytest.mark.parametrize(
    ("flags", "filler", "horus", "gates"),
    [
        ("-O0", bytes(63), True, set(GATES)),
        (
            "-O2",
            b"unrelated text, as a seed might hold; nothing that a gate wants",
            True,
            set(GATES),
        ),
        ("-O3 -DUNTRACED_LIBRARY", Random(0).randbytes(63), True, set(GATES)),
        ("-Os -m32 -DUNTRACED_LIBRARY", bytes(63), True, set(GATES) - BEYOND_32_BITS),
        ("-O1", bytes(63), False, {"big_64", "decimal", "memory", "checksum"}),
    ],
    ids=["O0", "O2", "O3-untraced-library", "Os-32-bit", "over-text"],
)
def test_redqueen_alone_opens_the_gates(qemu, guest, flags, filler, horus, gates):
    wanted = {GATES.index(name): name for name in gates}
    queue = Queue(bytes([number]) + filler for number in sorted(wanted))
    kernel = guest(GUESTS / "gates.c", *flags.split())
    with Vm(VmConfig(qemu, kernel, memory_mb=64, horus=horus)) as vm:
        executor = Executor(vm, queue)
        stage = Solver(executor, seed=0)
        # Colouring is random, so a campaign too comes back to an input.
        for data in chain(queue.inputs, queue.inputs):
            if data[0] in wanted and wanted[data[0]] not in queue.opened:
                stage.run(data)
            assert executor.execs < 400_000
    assert gates - queue.opened == set()


@pytest.fixture
def findings(kafl, qemu):
    """Runs a campaign from no seeds. Returns its findings' inputs, once each has replayed."""

    def run(kernel, executions, *flags):
        campaign = ["--kernel", kernel, "-w", "work", "--seed", 1, "--abort-exec", executions]
        kafl("fuzz", "--horus", *campaign, *flags)
        found = json.loads(kafl("status", "-w", "work", "--json").stdout)["findings"]
        inputs = {Path(each["input"]).read_bytes(): each["title"] for each in found}
        with Vm(VmConfig(qemu, kernel)) as vm:
            for data, title in inputs.items():
                assert (vm.run(data), vm.message.decode()) == (Result.CRASH, title)
        return inputs

    return run


def test_a_campaign_opens_twenty_gates(findings, guest):
    assert len(set(findings(guest(GUESTS / "gates.c"), 200_000).values())) >= 20


def test_two_gates_to_one_crash_are_both_solved(findings, guest):
    inputs = findings(guest(GUESTS / "two_ways.c"), 10_000)
    assert any(data.startswith(b"\xef\xbe\xad\xde") for data in inputs)
    assert any(data[4:].startswith(b"open sesame") for data in inputs)


def test_mutants_get_their_checksum_repaired(findings, guest):
    inputs = findings(guest(GUESTS / "behind_checksum.c", "-Wno-unused"), 60_000)
    assert inputs
    for data in inputs:
        assert int.from_bytes(data[:4], "big") == zlib.crc32(data[4:])


def test_a_skim_tries_each_plain_constant_a_few_times(qemu, guest):
    queue = Queue([])
    with Vm(VmConfig(qemu, guest(GUESTS / "two_ways.c"))) as vm:
        executor = Executor(vm, queue)
        stage = Solver(executor, seed=1)
        for _ in range(4):  # The third time, its comparisons are passed over as familiar.
            stage.skim(bytes(range(65, 85)))
        assert queue.opened == {"planted"} and executor.traced == 4
        before = executor.execs
        stage.skim(bytes(range(66, 86)))
        assert executor.execs == before + 1
