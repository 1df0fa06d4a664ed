from random import Random

import pytest

from kafl_fuzzer_horus.vm.backends.portable import PORTABLE
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.files import Snapshot
from kafl_fuzzer_horus.vm.machine import Result, Vm

machines = pytest.mark.parametrize("machine", ["pc", "q35", "microvm"])


def survives(vm, data, **options):
    result = vm.run(data, **options)
    assert (result, vm.message) == (Result.SUCCESS, b"")


@machines
def test_pages_dirtied_by_the_cpu_and_by_a_device(boot, machine):
    vm, random = boot("restore", machine=machine), Random(1)
    for _ in range(1000):
        survives(vm, b"d" + random.randbytes(2 * random.randrange(1, 40)))


@machines
@pytest.mark.parametrize("horus", [True, False], ids=["horus", "nyx"])
def test_nothing_of_one_run_reaches_the_next(boot, machine, horus):
    vm, random = boot("restore", machine=machine, horus=horus), Random(2)
    changes = [b"r", b"m", b"c", b"w", b"s", b"." * 10_000, b"C", b"."]
    for data in random.choices(changes, k=200):
        survives(vm, data, traced=data == b"C")


def test_code_in_the_payload_is_translated_afresh(boot):
    vm = boot("restore")
    for value in range(1, 5):
        survives(vm, b"x\xb8" + bytes([value, 0, 0, 0, 0xC3]))
        assert int(vm.output.text(), 16) == value


@machines
def test_a_thousand_runs_give_one_bitmap_and_one_time(boot, machine):
    vm = boot("restore", machine=machine)
    vm.timeout = 0.003
    outcomes = set()
    for _ in range(1000):
        survives(vm, b"t")
        outcomes.add((vm.coverage.edges(), vm.output.text(), vm.runtime))
    ((edges, _, runtime),) = outcomes
    assert edges and 0.001 <= runtime < 0.002


@pytest.mark.parametrize("data", [b"l", b"L", b"h"], ids=["sleeping", "spinning", "halted"])
def test_guest_time_ends_an_endless_run(boot, data):
    vm = boot("restore", wall_timeout=60)
    vm.timeout = 0.02
    assert (vm.run(data), vm.runtime) == (Result.TIMEOUT, 0.02)
    survives(vm, b".")


def test_the_wall_clock_stands_behind_guest_time(boot):
    vm = boot("hostile", wall_timeout=0.2)
    assert vm.run(b"uart") is Result.TIMEOUT
    assert vm.runtime < 0.2
    survives(vm, b"fine")


@machines
def test_a_vm_started_from_the_snapshot_behaves_the_same(boot, machine):
    shared = {"snapshot": Snapshot(PORTABLE)}
    outcomes = []
    for worker in range(2):
        vm = boot("restore", machine=machine, vm=shared | {"worker_id": worker})
        for data in (b"m", b"d\x80\x01\x00\x02", b"t"):
            survives(vm, data)
        outcomes.append((vm.coverage.edges(), vm.output.text()))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("mishap", ["KILL", "STOP"])
def test_a_vm_that_is_lost_while_it_loads_is_started_again(qemu, guest, tmp_path, mishap):
    wrapper = tmp_path / "qemu"
    wrapper.write_text(f'#!/bin/sh\nrm {tmp_path}/fail && kill -{mishap} $$\nexec {qemu} "$@"\n')
    wrapper.chmod(0o700)
    with Vm(VmConfig(wrapper, guest("restore"), boot_timeout=5)) as vm:
        (tmp_path / "fail").touch()
        vm.start()
        assert not (tmp_path / "fail").exists()
        survives(vm, b".")
