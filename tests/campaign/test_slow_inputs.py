"""Hangs, slow paths, timers and shallow bugs hide nothing, and take no more than their share."""

import json
from pathlib import Path
from random import Random

import pytest
from campaign.watching import status, titles

from kafl_fuzzer_horus.vm.conditions import Input
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.executor import Executor
from kafl_fuzzer_horus.vm.machine import Vm

DEEP = ("crash", "planted, behind the gates")
SHALLOW = ("crash", "BUG: planted shallow")


class Titles(set):
    def found(self, outcome):
        if outcome.report:
            self.add(outcome.report.title)

    def execs_left(self):
        return 1 << 30


def test_each_hang_is_a_bug_with_its_stack(fuzz, kafl, work, seeds, tmp_path):
    options = ["--harness", "hangs", "-t", 0.2, "--abort-exec", 50_000]
    fuzz("slow", *seeds(bytes(16)), *options)
    bugs = {bug["title"]: bug for bug in json.loads(kafl("triage", "-w", work, "--json").stdout)}
    assert set(bugs) == {
        f"timeout in {name}" for name in ("spins_alone", "spins_by_calls", "halts")
    }
    for title, bug in bugs.items():
        assert bug["reproduces"] and "harness" in Path(bug["log"]).read_text()
        assert bug["stack"][0]["function"] == title.split()[-1]
    kafl("minimize", bugs["timeout in spins_alone"]["input"], "-o", "small")
    assert (tmp_path / "small").read_bytes() == b"a".ljust(16, b"\0")


def test_the_last_input_of_a_campaign_is_judged_in_full(fuzz, work, seeds):
    fuzz("slow", *seeds(b"a".ljust(16)), "--harness", "hangs", "-t", 2, "--abort-exec", 1)
    assert titles(work) == {("timeout", "timeout in spins_alone")}


def test_a_known_hang_takes_under_a_tenth_of_the_time(qemu, guest):
    """One input in sixteen hangs, and the soft limit alone is a thousand times a run's cost."""
    random = Random(0)
    inputs = [random.randbytes(16) for _ in range(1000)]
    harmless = [data[:2] + b"\0" + data[3:] for data in inputs]
    with Vm(VmConfig(qemu, guest("slow"), harness="often-hangs", wall_timeout=0.2)) as vm:
        executor = Executor(vm, found := Titles())
        executor.run(bytes([0, 127]).ljust(16), "test")
        executor.begin(Input(), vm.cost)

        def cost(batch):
            before = vm.total_cost
            executor.run_batch(batch, "test")
            return vm.total_cost - before

        cost(inputs * 20)
        assert found == {"timeout in spins_by_calls"}
        assert cost(inputs * 100) < cost(harmless * 100) / 0.9


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_gates_behind_a_long_loop_fall(fuzz, work, seeds, seed):
    quick = [bytes([0, bits]).ljust(16) for bits in (0, 1, 2, 4, 8, 255)]
    options = ["--seed", seed, "--stop-on-finding", "--abort-exec", 5_000_000]
    fuzz("slow", *seeds(*quick, b"L".ljust(16)), "--harness", "long-loop", *options, status=1)
    assert titles(work) == {DEEP}


def test_a_deep_bug_is_found_behind_a_shallow_one(fuzz, kafl, work, seeds, tmp_path):
    fuzz("slow", *seeds(b"A" * 16), "--harness", "masked", "--abort-exec", 10_000)
    assert titles(work) == {SHALLOW, DEEP}
    deep = next(each["input"] for each in status(work)["findings"] if each["title"] == DEEP[1])
    assert kafl("replay", deep).stdout.splitlines()[-1] == ": ".join(DEEP)
    assert DEEP[1] in kafl("minimize", deep, "-o", "small").stdout
    assert DEEP[1] in kafl("replay", "small", "-w", work).stdout
    assert kafl("replay", "--all", "-w", work, status=1).stdout.count("reproduces") == 2


def test_code_behind_the_long_wait_is_fuzzed(fuzz, work, seeds):
    fuzz("slow", *seeds(b"A" * 16), "--harness", "timers", "--abort-exec", 10_000)
    assert titles(work) == {DEEP}


def test_a_report_from_before_the_snapshot_is_shown(fuzz, work):
    done = fuzz("slow", "--harness", "early", "--abort-exec", 10, "-p", 2, "--quiet")
    assert done.stderr.count("before the snapshot: BUG: planted early") == 1
    assert not titles(work) and "planted early" in (work / "hprintf_00.log").read_text()


def test_an_ijon_map_guides_the_search(kafl, guest, work, seeds):
    options = [*seeds(bytes(12)), "--seed", 1, "--stop-on-finding", "--abort-exec", 3_000_000]
    kafl("fuzz", "--kernel", guest("maze"), "-w", work, *options, status=1)
    assert titles(work) == {("crash", "planted, past the maze")}
    assert status(work)["edges"] < 8 and status(work)["corpus"] <= 13
