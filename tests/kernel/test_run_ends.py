"""Deferred work and hangs, with the agent built in. test_module.py has the same for the module."""

import pytest
from kernel import run_ends
from kernel.campaigns import PLANTED

from kafl_fuzzer_horus.build import initramfs
from kafl_fuzzer_horus.vm.conditions import Conditions
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.machine import Result, Vm

pytestmark = pytest.mark.xdist_group("guide")


@pytest.fixture(scope="module", params=["microvm", "pc"])
def vm(request, qemu, planted_kernel):
    with Vm(VmConfig(qemu, planted_kernel, harness="deferred", machine=request.param)) as vm:
        yield vm


@pytest.fixture(scope="module")
def user_vm(qemu, planted_kernel, tmp_path_factory):
    initrd = tmp_path_factory.mktemp("user") / "initrd"
    initrd.write_bytes(initramfs.pack(PLANTED / "leaves_files.c"))
    with Vm(VmConfig(qemu, planted_kernel, initrd, machine="microvm")) as vm:
        yield vm


def path(vm, data):
    assert vm.run(data) == Result.SUCCESS
    return vm.coverage.edges()


def test_work_that_is_due_soon_runs(vm):
    run_ends.check_work_due_soon_runs(vm)


def test_late_timers_run_in_the_long_wait(vm):
    run_ends.check_late_timers_run_in_the_long_wait(vm)


def test_waits_end(vm):
    run_ends.check_waits_end(vm)


@pytest.mark.parametrize("step", run_ends.SOON)
def test_deferred_work_has_steady_coverage(vm, step):
    vm.conditions = Conditions(waits_long=False)
    first = step.encode()
    assert path(vm, first + b".") != path(vm, first + b"N")
    # A longer input takes more time to copy, which must not change the path.
    assert len({path(vm, (first + b".").ljust(size, b".")) for size in (16, 100, 4000)}) == 1


def test_harness_in_intels_style_waits_too(qemu, planted_kernel):
    with Vm(VmConfig(qemu, planted_kernel, harness="deferred_intel", machine="microvm")) as vm:
        assert [step for step in run_ends.SOON if not run_ends.reaches_warning(vm, step)] == []
        assert run_ends.hang_log(vm, b"z.")[0] == "sleeping"


def test_files_of_a_user_space_run_are_released(user_vm):
    run_ends.check_files_are_released(user_vm)


def test_kernel_hang_says_where_it_is(vm):
    run_ends.check_kernel_hangs(vm)


def test_user_space_hang_says_where_it_is(user_vm):
    run_ends.check_user_hangs(user_vm)
