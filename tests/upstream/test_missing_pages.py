"""A run whose code PT's decoder could not read is repeated, against a mock of QEMU-Nyx."""

import shlex
import sys
from pathlib import Path

import pytest

from kafl_fuzzer_horus.vm.backends.qemu_nyx import QEMU_NYX
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.machine import Result, Vm

CASES = [
    (b"A", Result.SUCCESS, 1),
    (b"ABC!", Result.CRASH, 3),
    (b"AZ!", Result.CRASH, 0),
    (b"Z", Result.SUCCESS, 0),
]


@pytest.fixture
def vm(tmp_path):
    mock = shlex.join([sys.executable, str(Path(__file__).with_name("mock_pt_vm.py"))])
    (tmp_path / "qemu").write_text(f'#!/bin/sh\nexec {mock} "$@"\n')
    (tmp_path / "qemu").chmod(0o700)
    with Vm(VmConfig(tmp_path / "qemu", horus=False, backend=QEMU_NYX)) as started:
        yield started


@pytest.mark.parametrize(("data", "verdict", "edges"), CASES)
def test_the_verdict_is_the_guests(vm, data, verdict, edges):
    assert vm.run(data) is verdict and sum(bytes(vm.files.bitmap.map)) == edges
    assert vm.run(b"!") is Result.CRASH


def test_no_crash_of_a_batch_is_lost(vm):
    inputs = [b"a", b"A!", b"b", b"Z!", b"Z", b"c!", b"B", b"C!"]
    vm.batch.fill(iter(inputs))
    noteworthy = {}
    while vm.batch.done < len(inputs):
        if (result := vm.run_batch()) is not None:
            noteworthy[inputs[vm.batch.done - 1]] = result
    crashes = dict.fromkeys((data for data in inputs if b"!" in data), Result.CRASH)
    assert noteworthy == crashes | {b"B": Result.SUCCESS}
