"""No finding is lost to another, to a budget or to a resume."""

import json
import os
import sys
from collections import Counter

import pytest
from campaign.watching import last_line, status, titles

from kafl_fuzzer_horus.campaign.channel import Channel
from kafl_fuzzer_horus.campaign.corpus import Corpus
from kafl_fuzzer_horus.campaign.uplink import Uplink
from kafl_fuzzer_horus.inputs.formats import format_of
from kafl_fuzzer_horus.vm.conditions import Input
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.executor import Executor
from kafl_fuzzer_horus.vm.machine import Result, Vm


class Messages(Counter):
    def found(self, outcome):
        self[outcome.report and outcome.report.title] += 1

    def execs_left(self):
        return sys.maxsize


@pytest.fixture
def vm(qemu, guest):
    with Vm(VmConfig(qemu, guest("awkward"), memory_mb=16, wall_timeout=0.2)) as vm:
        yield vm


def test_a_known_bugs_reports_do_not_crowd_out_a_slow_crash(vm):
    executor = Executor(vm, messages := Messages())
    executor.begin(Input(), 0)
    executor.run_batch([b"s!\0\0", *[b"r!.."] * 200, b"s!.."], "test")
    assert messages["planted, slow and silent"] == 1


def test_an_ignored_hang_is_not_new_the_second_time(vm):
    uplink = Uplink(0, Corpus(1), Channel("a"), Channel("b"), None, ["timeout"])
    uplink.start(executor := Executor(vm, uplink), format_of(vm))
    executor.run(b"h!..", "test")
    first = vm.total_cost
    executor.begin(Input(), 0)
    executor.run_batch([b"h!.."] * 10, "test")
    assert vm.result is Result.TIMEOUT and vm.total_cost < 1.5 * first


def test_the_time_that_logging_takes_is_no_hang(vm, monkeypatch):
    def run(data, *, traced, run=vm.run):
        result = run(data, traced=traced)
        vm.result = Result.TIMEOUT if traced else result
        return vm.result

    monkeypatch.setattr(vm, "run", run)
    assert Executor(vm, Messages()).trace(b"fine", "test").path


def test_a_crash_behind_an_ignored_warning_has_its_own_title(fuzz, work, seeds):
    fuzz("awkward", *seeds(b"", b"w!.."), "--ignore", "known thing", "--abort-exec", 2)
    assert titles(work) == {("kasan", "kasan")}


@pytest.mark.parametrize("seed", [b"a!..", b"b!.."], ids=["alone", "in a batch"])
def test_an_input_that_aborts_the_campaign_is_kept(fuzz, kafl, work, seeds, seed):
    options = ["--no-redqueen", "--ignore", "kasan", "-t", 0.2, "--abort-exec", 1_000_000]
    done = fuzz("awkward", *seeds(seed, b"r!.."), *options, status=1)
    assert last_line(done).endswith("the VM stopped: planted abort")
    bugs = json.loads(kafl("triage", "-w", work, "--json").stdout)
    assert {bug["title"]: bug["reproduces"] for bug in bugs}["the VM stopped: planted abort"]


def test_a_slow_hang_at_the_start_is_a_finding_and_no_diagnosis(fuzz, work):
    options = ["--harness", "large-inputs-hang", "-t", 3, "--stop-on-finding"]
    assert last_line(fuzz("awkward", *options, status=1)).endswith(
        "first finding: timeout in harness"
    )


def test_a_resume_stops_at_a_bug_that_is_still_there(fuzz, kafl, work, seeds):
    fuzz("awkward", *seeds(b"", b"r!.."), "--abort-exec", 2)
    done = kafl("fuzz", "--resume", "-w", work, "--abort-exec", 2, "--stop-on-finding", status=1)
    assert last_line(done).endswith("planted, with a report")


def test_a_config_file_does_not_change_a_resumed_guest(fuzz, kafl, work, guest, tmp_path):
    (tmp_path / "kafl.yaml").write_text(f"kernel: {guest('tiny')}\nabort_exec: 100\n")
    fuzz("gates")
    settings = (work / "config.yaml").read_text()
    kafl("fuzz", "--resume", "-w", work, env=os.environ | {"KAFL_HARNESS": "another"})
    assert (work / "config.yaml").read_text() == settings and status(work)["execs"] == 200


@pytest.mark.parametrize("flag", ["--harness=second", "--example=x509"])
def test_a_resume_keeps_its_harness(fuzz, kafl, work, flag):
    fuzz("tiny", "--harness", "first", "--abort-exec", 1)
    assert "campaign on first" in last_line(kafl("fuzz", "--resume", "-w", work, flag, status=1))
    by_variable = kafl("fuzz", "-w", work, flag, status=1, env=os.environ | {"KAFL_RESUME": "1"})
    assert "campaign on first" in last_line(by_variable)


def test_a_resume_cannot_make_the_payload_smaller_than_an_input(fuzz, kafl, work, seeds):
    fuzz("gates", *seeds(b"", b"....open sesame".ljust(5000, b"\0")), "--abort-exec", 2)
    done = kafl("fuzz", "--resume", "-w", work, "--payload-size", 4096, status=1)
    assert "5000 bytes is over the limit of 4092" in last_line(done)
    kafl("fuzz", "--resume", "-w", work, "--abort-exec", 1)
