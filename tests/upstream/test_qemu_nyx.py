"""The built-in engine with --qemu-path."""

import os
import sys
from itertools import accumulate
from pathlib import Path

import pytest

from kafl_fuzzer_horus.api import Guest, HorusError
from kafl_fuzzer_horus.cli.main import main
from kafl_fuzzer_horus.vm.backends import qemu_nyx as probe
from kafl_fuzzer_horus.vm.backends.qemu_nyx import QEMU_NYX
from kafl_fuzzer_horus.vm.config import VmConfig, command_line
from kafl_fuzzer_horus.vm.executor import Executor
from kafl_fuzzer_horus.vm.machine import Result, Vm

NOBODY = 65534


@pytest.fixture
def fuzz(guest, tmp_path, capsys, monkeypatch):
    """Gives the error for a QEMU whose `nyx` device has these properties."""
    monkeypatch.setattr(probe, "KVM_DEVICE", tmp_path / "kvm")

    def run(*properties):
        mock = tmp_path / "qemu"
        mock.write_text("#!/bin/sh\n" + "".join(f"echo '  {p}=<bool>'\n" for p in properties))
        mock.chmod(0o700)
        words = ["fuzz", "--horus", "--kernel", guest("gates"), "--qemu-path", mock]
        assert main([*map(str, words), "-w", str(tmp_path / "work")]) == 1
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return run


def test_an_unreadable_kvm_device_names_the_permission_and_not_the_cpu(fuzz, monkeypatch):
    probe.KVM_DEVICE.touch(mode=0)
    check, user = probe.check_kvm, os.geteuid()

    def check_as_ordinary_user():
        os.seteuid(user or NOBODY)
        try:
            check()
        finally:
            os.seteuid(user)

    monkeypatch.setattr(probe, "check_kvm", check_as_ordinary_user)
    error = fuzz("worker_id", "horus")
    assert f"needs permission to read and write {probe.KVM_DEVICE}" in error
    assert "CPU" not in error.replace(str(probe.KVM_DEVICE), "")


def test_a_missing_kvm_device(fuzz):
    assert "load KVM's module" in fuzz("worker_id", "horus")


def test_an_unpatched_binary_is_told_to_run_patch_nyx(fuzz):
    assert "run `kafl patch-nyx`" in fuzz("worker_id")


def test_another_program(fuzz):
    assert "is not QEMU-Nyx" in fuzz()


def test_a_missing_program(kafl, guest):
    done = kafl("fuzz", "--kernel", guest("gates"), "--qemu-path", "absent", status=1)
    assert "absent: No such file" in done.stderr


def test_the_device_gets_the_ranges_and_only_properties_that_qemu_nyx_has(tmp_path):
    ranges = [(0x1000, 0x2000), None, None, (0x5000, 0x6000)]
    words = command_line(VmConfig(tmp_path, backend=QEMU_NYX, ip_ranges=ranges), 1, 9, load=True)
    (device,) = [word for word in words if word.startswith("nyx,")]
    given = dict(each.split("=") for each in device.split(",")[1:])
    assert (given.pop("ip0_a"), given.pop("ip0_b")) == ("0x1000", "0x2000")
    assert (given.pop("ip3_a"), given.pop("ip3_b")) == ("0x5000", "0x6000")
    assert set(given) == {
        *("chardev", "workdir", "worker_id", "bitmap_size", "input_buffer_size", "horus")
    }


@pytest.mark.parametrize("feature", [{"records_code": True}, {"gdb_socket": Path("socket")}])
def test_a_feature_that_it_lacks_is_refused_by_name(tmp_path, feature):
    with pytest.raises(HorusError, match=r"QEMU-Nyx cannot .*--qemu-path portable"):
        command_line(VmConfig(tmp_path, backend=QEMU_NYX, **feature), 0, 9, load=False)


class Collector(list):
    found = list.append

    def execs_left(self):
        return sys.maxsize


@pytest.mark.parametrize(
    ("period", "earlier_runs", "funky", "kept"),
    [(100, 0, False, 1), (2, 0, False, 0), (2, 0, True, 0), (5, 3, False, 0), (5, 3, True, 1)],
)
def test_new_coverage_counts_only_if_it_repeats(qemu, own_guest, period, earlier_runs, funky, kept):
    """The portable VM takes QEMU-Nyx's command line, so it can stand in for it."""
    kernel = own_guest("flaky", f"-DPERIOD={period}")
    config = VmConfig(qemu, kernel, memory_mb=32, horus=False, backend=QEMU_NYX, funky=funky)
    with Vm(config) as vm:
        for _ in range(earlier_runs):
            vm.run(b"x")
        executor = Executor(vm, saved := Collector())
        executor.run(b"x", "test")
        assert (len(saved), executor.seen.edge_count > 0) == (kept, bool(kept))


def assert_plain_nyx_works(qemu, kernel):
    with Vm(VmConfig(qemu, kernel, memory_mb=32, horus=False, backend=QEMU_NYX)) as vm:
        assert vm.run(b"short") is Result.SUCCESS
        assert vm.coverage.edges()
        assert vm.run(b"12345678open sesame".ljust(24, b"\0")) is Result.CRASH
        assert vm.files.ram.size == 0


def test_the_patch_is_idle_without_horus(qemu_nyx, own_guest):
    assert_plain_nyx_works(qemu_nyx, own_guest("events"))


def test_the_agent_falls_back_on_an_unpatched_vm(unpatched_qemu_nyx, own_guest, kafl):
    assert_plain_nyx_works(unpatched_qemu_nyx, own_guest("events"))
    words = ["--kernel", own_guest("events"), "--qemu-path", unpatched_qemu_nyx]
    assert "run `kafl patch-nyx`" in kafl("fuzz", "--horus", *words, status=1).stderr


def test_stubs_carry_a_question_and_its_answer_for_one_run(either_vm, own_guest):
    header = Path(__file__).parent / "guests/totals.h"
    with Guest(own_guest("totals"), qemu=either_vm["qemu"], memory_mb=32) as guest:
        question, answer = (guest.stub(each, header, "struct numbers") for each in (1, 2))

        def ask(values, data=b""):
            question.write({"values": values})
            assert guest.run(data).title == ("as asked" if data else "")
            assert list(answer.read().values) == list(accumulate(values))

        def ask_nothing():
            assert guest.run().title == ""
            with pytest.raises(HorusError, match="nothing has been written to stub 2"):
                answer.read()

        ask_nothing()
        ask(list(range(1, 3001)))
        ask([7, 8])
        ask_nothing()
        ask([5] * 2000, b"crash")
        ask_nothing()
        ask([9])
