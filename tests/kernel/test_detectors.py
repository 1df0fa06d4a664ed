"""No report is lost or doubled, in a kernel with the usual detectors and no kasan_multi_shot."""

from contextlib import contextmanager

import pytest
from kernel.campaigns import findings
from kernel.detector_kernel import detector_kernel

from kafl_fuzzer_horus.vm.config import DEFAULT_APPEND, VmConfig
from kafl_fuzzer_horus.vm.machine import Vm
from kafl_fuzzer_horus.vm.output import Listener

pytestmark = pytest.mark.xdist_group("detectors")

# The bugs of planted/detectors.c that a run goes past, each with the start of its title.
SURVIVED = {
    "warn_on_once": "WARNING",
    "warn_once": "WARNING",
    "warn_limited": "WARNING",
    "use_after_free": "KASAN: use-after-free Write",
    "bad_shift": "UBSAN: shift-out-of-bounds",
    "sleep_in_lock": "BUG: sleeping function called",
    "sleep_in_rcu": "BUG: sleeping function called",
    "rcu_misuse": "suspicious RCU usage",
    "lock_order": "possible circular locking dependency",
    "other_lock_order": "possible circular locking dependency",
    "underflow": "WARNING",
    "other_underflow": "WARNING",
    "free_pending_timer": "WARNING",
    "preemptible_cpu": "BUG: using smp_processor_id() in preemptible code",
    "negative_timeout": "schedule_timeout: wrong timeout",
}
LOOPING = {
    "warn_in_loop": "WARNING",
    "read_in_loop": "KASAN: slab-out-of-bounds Read",
    "read_freed_fields": "KASAN: use-after-free Read",
    "long_copy": "KASAN: slab-out-of-bounds Write",
}
NOTICED_BY_HELPERS = {
    "schedule_parse": "KASAN: slab-out-of-bounds Write",
    "warning_record": "KASAN: slab-out-of-bounds Write",
    "freed_lock": "KASAN: use-after-free Read",
    "freed_name": "KASAN: use-after-free Read",
    "freed_work": "KASAN: use-after-free Write",
}
RECURSION = "a_recursion_whose_frames_are_small_and_whose_name_is_long_enough_to_fill_the_whole_log"
ENDING = {
    "write_in_loop": "KASAN: slab-out-of-bounds Write",
    "read_forever": "KASAN: slab-out-of-bounds Read",
    "lock_twice": "possible recursive locking",
    "null_pointer": "KASAN: null-ptr-deref Read",
    "freed_node": "KASAN: use-after-free Read",
    "null_call": "BUG: kernel NULL pointer dereference",
    "breakpoint": "int3",
    RECURSION: "BUG: stack overflow",
}
DEEP = "KASAN: slab-out-of-bounds Write in overflow"


def titles_of(bugs):
    return [f"{start} in {name}" for name, start in bugs.items()]


class EarlyReports(Listener):
    def __init__(self):
        super().__init__()
        self.titles = []

    def reported_early(self, report):
        self.titles.append(report.title)


@pytest.fixture(scope="module")
def kernel():
    return detector_kernel() / "bzImage"


@contextmanager
def booted(qemu, kernel, parameters=""):
    """Gives the titles from before the snapshot, and a function from bugs to their reports."""
    early = EarlyReports()
    append = f"{DEFAULT_APPEND} {parameters}"
    config = VmConfig(qemu=qemu, kernel=kernel, harness="detectors", append=append)
    with Vm(config, listener=early) as vm:

        def run(*bugs):
            vm.run(" ".join(bugs).encode())
            return vm.reports()

        yield early.titles, run


@pytest.fixture(scope="module")
def reports(qemu, kernel):
    with booted(qemu, kernel) as (early, run):
        assert early == []
        yield run


def titles(reports):
    return [report.title for report in reports]


@pytest.mark.parametrize(("bug", "start"), (SURVIVED | LOOPING | NOTICED_BY_HELPERS).items())
def test_a_shallow_bug_is_one_finding_and_hides_no_deep_one(reports, bug, start):
    assert titles(reports(bug, "overflow")) == [f"{start} in {bug}", DEEP]


@pytest.mark.parametrize(("bug", "start"), ENDING.items(), ids=lambda text: text[:20])
def test_a_bug_that_ends_the_run_is_one_finding(reports, bug, start):
    found = reports("warn_once", bug, "overflow")
    assert titles(found) == ["WARNING in warn_once", f"{start} in {bug}"]


def test_no_report_switches_a_detector_off_for_the_rest_of_the_run(reports):
    assert titles(reports(*SURVIVED)) == titles_of(SURVIVED)


def test_reports_from_the_set_up_are_shown_and_come_again(qemu, kernel):
    parameters = f"detectors.setup={','.join(SURVIVED)} panic_on_warn=1"
    with booted(qemu, kernel, parameters) as (early, run):
        assert early == titles_of(SURVIVED)
        assert run("") == []
        assert [title for bug in SURVIVED for title in titles(run(bug))] == early
        assert titles(run(*SURVIVED)) == early


def test_a_report_from_work_that_the_set_up_queued_comes_again(qemu, kernel):
    with booted(qemu, kernel, "detectors.setup=warn_later") as (early, run):
        assert early == titles(run("warn_later")) == ["WARNING in warning_timer"]


def test_reports_that_set_no_taint(reports):
    leak = "BUG: workqueue leaked lock or atomic in leaky_work"
    assert titles(reports("leak_from_work")) == [leak]
    assert titles(reports("no_stack")) == ["BUG: planted with no stack"]
    assert titles(reports("no_stack", "overflow")) == ["BUG: planted with no stack", DEEP]


def test_kfence(qemu, kernel):
    # Any more often, and the boot would use up all the guarded objects.
    with booted(qemu, kernel, "kfence.sample_interval=1000") as (_, run):
        (report,) = run("guarded_overflow")
    assert (report.kind, report.title) == (
        "kasan",
        "KFENCE: out-of-bounds read in guarded_overflow",
    )


def test_noise_is_no_finding(reports):
    assert reports("failed_allocation", "stack_dump", "chatter") == []


def test_rearming_does_not_run_a_do_once_twice(reports):
    assert titles(reports("do_once", "warn_once", "do_once")) == ["WARNING in warn_once"]


def test_a_long_log_keeps_the_report_and_what_came_just_before_it(reports):
    (report,) = reports("chatter", "overflow")
    assert report.title == DEEP and not report.is_cut_short
    assert "line 2999 of a driver" in report.log and "Memory state" in report.log


def test_a_campaign_finds_one_bug_for_each_place(fuzz, kernel):
    seeds = [b"", b"1 bad_block", b"4000000000 bad_block", b"7 bad_inode", b"warn_once overflow"]
    guest = ["--kernel", kernel, "--harness", "detectors"]
    assert findings(fuzz("--horus", *guest, seeds=seeds, execs=len(seeds))) == {
        ("crash", "kernel panic: bad block N in bad_block"),
        ("crash", "kernel panic: bad block N in bad_inode"),
        ("crash", "WARNING in warn_once"),
        ("kasan", DEEP),
    }
