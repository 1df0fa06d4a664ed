"""A guest that writes its own coverage and comparisons, on either VM."""

import json
from contextlib import ExitStack

import pytest

from kafl_fuzzer_horus.vm.conditions import Input
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.executor import standalone_executor
from kafl_fuzzer_horus.vm.files import Snapshot
from kafl_fuzzer_horus.vm.machine import Result, Vm
from redqueen import Log

MAGIC = 0x5CA1AB1E0DDBA115
INPUT = b"12345678abcdefgh".ljust(24, b"\0")
# Nested, the wall clock varies by more than the usual soft timeout.
PATIENT = ("-t", 1, "--t-soft", 0.2)


@pytest.fixture
def boot(either_vm, own_guest):
    """Each further VM of a test loads the first one's snapshot."""
    snapshot, started = Snapshot(VmConfig(**either_vm).backend), []
    with ExitStack() as running:

        def start(*flags):
            config = VmConfig(kernel=own_guest("events", *flags), memory_mb=32, **either_vm)
            started.append(Vm(config, worker_id=len(started), snapshot=snapshot))
            return running.enter_context(started[-1])

        yield start


def operands(vm, data):
    vm.run(data, traced=True)
    return [(each.left, each.right) for each in Log(vm.transport.comparisons().records)]


def assert_exact(vm):
    found = operands(vm, INPUT)
    assert (int.from_bytes(INPUT[:8], "little"), MAGIC) in found
    assert (b"abcdefgh\0", b"open sesame\0") in found


def test_operands_are_exact_on_every_worker_and_after_a_crash_and_a_timeout(boot):
    for vm in boot(), boot():
        assert_exact(vm)
        assert vm.run(MAGIC.to_bytes(24, "little"), traced=True) is Result.CRASH
        assert vm.message == b"integer gate"
        assert_exact(vm)
        vm.timeout = 0.005
        assert vm.run(b"H###", traced=True) is Result.TIMEOUT
        assert b"gate" not in vm.message
        vm.timeout = 4
        assert_exact(vm)


def test_coverage_follows_the_input_and_not_the_logging(boot):
    vm = boot()

    def edges(data, traced=False):
        vm.run(data, traced=traced)
        return vm.coverage.edges()

    assert edges(INPUT) == edges(INPUT, traced=True) == edges(INPUT) != edges(b"short")


def test_a_plain_run_logs_nothing(boot):
    vm = boot()
    assert operands(vm, INPUT)
    vm.run(INPUT)
    assert not vm.transport.comparisons().records


def test_a_hot_site_is_capped(boot):
    vm = boot()
    assert 255 < len(operands(vm, b"L###")) < 300
    assert vm.transport.comparisons().capped >= 1000 - 255


def test_records_without_room_are_counted(boot):
    vm = boot("-DHORUS_COMPARISON_BYTES=4096")
    assert len(operands(vm, b"L###")) == (4096 - 32) // 32
    assert vm.transport.comparisons().dropped > 800


def test_a_forged_log_is_bounded(boot):
    vm = boot()
    assert operands(vm, b"F###") == []
    assert vm.transport.comparisons().dropped == 1
    assert_exact(vm)


def test_no_run_sees_an_earlier_one_past_its_input(boot):
    vm = boot()
    for earlier in (b"x" * 200, b"W###"):
        vm.run(earlier)
        assert vm.run(b"R###") is Result.SUCCESS
        assert vm.output.text() == b""


def test_the_executor_gives_the_plain_path_with_the_records(boot):
    executor = standalone_executor(boot(), INPUT)
    executor.begin(Input(), None)
    trace = executor.trace(INPUT, "test")
    assert MAGIC in [each.right for each in Log(trace.records)]
    assert trace.path == executor.run(INPUT, "test") != 0


def test_two_workers_solve_both_gates(kafl, either_vm, own_guest, seeds):
    is_nyx = "backend" in either_vm
    done = kafl(
        *("fuzz", "--horus", "--kernel", own_guest("events"), "-m", 32, "-w", "work", "-p", 2),
        *(*seeds, "--abort-exec", 800, "--seed", 1, *PATIENT, "--qemu-path", either_vm["qemu"]),
        timeout=900,
    )
    assert f"on {'QEMU-Nyx' if is_nyx else 'the portable VM'} with the built-in" in done.stdout
    status = json.loads(kafl("status", "-w", "work", "--json").stdout)
    assert {"integer gate", "string gate"} <= {each["title"] for each in status["findings"]}
