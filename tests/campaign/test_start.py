"""Each way in which a campaign cannot start ends with its cause as the last line."""

import pytest
from campaign.watching import last_line, status, vms_in

QUICK_DIAGNOSIS = {"campaign.manager._NO_COVERAGE_SECONDS": 1}


def fails(fuzz, work, *arguments):
    line = last_line(fuzz("mistakes", *arguments, status=1, limits=QUICK_DIAGNOSIS))
    assert line.startswith("kafl: error: ") and not vms_in(work)
    return line


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("version", ["unknown version 9"]),
        ("count", ["count 65"]),
        ("kind", ["region 1", "unknown kind 77"]),
        ("unaligned", ["comparison buffer, id 7", "unaligned address 0x2000008"]),
        ("ragged", ["comparison buffer", "unaligned length 4104"]),
        ("empty", ["comparison buffer", "empty, length 0"]),
        ("unmapped", ["comparison buffer", "unmapped address 0x4000000000"]),
        ("hole", ["comparison buffer", "non-RAM address 0xe0000000"]),
        ("rom", ["comparison buffer", "non-RAM address 0xfffff000"]),
        ("overlap", ["comparison buffer", "overlapping", "0x1001000"]),
        ("small", ["smaller than the host's payload size", "4096", "131072", "--payload-size"]),
        ("huge", ["comparison buffer", "over 256 MiB", "268439552"]),
        ("partial", ["registered no comparison buffer"]),
        ("plain", ["registered nothing", "drop --horus"]),
        ("agent-version", ["wrong agent version 41", "rebuild"]),
        ("deprecated", ["hypercall 15"]),
        ("panics", ["crashed before its first input: early panic"]),
        ("halts", ["halted before", "install-agent"]),
        ("resets", ["reset or powered off", "install-agent"]),
    ],
)
def test_a_mistaken_agent(fuzz, work, mistake, words):
    line = fails(fuzz, work, "--harness", mistake)
    assert [word for word in words if word not in line] == []


def test_a_silent_guest_meets_the_boot_limit(fuzz, work):
    line = fails(fuzz, work, "--harness", "silent", "--boot-timeout", "1")
    assert "boot limit of 1 s" in line


def test_an_agent_that_aborts_ends_all_four_workers(fuzz, work):
    done = fuzz("mistakes", "--harness", "aborts", "-p", 4, status=1)
    assert last_line(done).endswith(r"no device \x1b[31mfound")
    assert "last words" in done.stderr and not vms_in(work)


@pytest.mark.parametrize("flags", [["--qemu-extra=-mbogus"], ["--qemu-extra", "-mbogus 1"]])
def test_a_flag_that_qemu_rejects(fuzz, work, flags):
    assert "-mbogus: invalid option" in fails(fuzz, work, *flags)


@pytest.mark.parametrize(
    ("mistake", "diagnosis"),
    [("wrong-range", "no input gave any coverage"), ("always-crashes", "every input crashes")],
)
def test_a_useless_target_is_diagnosed(fuzz, work, mistake, diagnosis):
    assert diagnosis in fails(fuzz, work, "--harness", mistake)
    assert len(status(work)["findings"]) == (mistake == "always-crashes")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no target given"),
        (["--kernel", "missing"], "missing does not exist"),
        (["--kernel", "."], "is not a file"),
        (["--kernel", __file__], "is not a kernel"),
        (["--example", "nonesuch"], "no example 'nonesuch'"),
        (["--example", "x509", "--seed-dir", "missing"], "missing does not exist"),
        (["--example", "x509", "--payload-size", "5000"], "not a multiple of 4096"),
        (["--example", "x509", "--resume"], "does not exist"),
    ],
)
def test_bad_arguments_leave_nothing_behind(kafl, work, arguments, cause):
    done = kafl("fuzz", "--horus", "-w", work, *arguments, status=1)
    assert cause in done.stderr and done.stderr.count("\n") == 1
    assert not work.exists()


@pytest.mark.parametrize("flag", ["--trace", "--snapshot=x", "--redqueen-hammer"])
def test_a_flag_of_kafl_that_we_cannot_honour_is_named(kafl, flag):
    assert f"{flag.removesuffix('=x')} is not supported" in kafl("fuzz", flag, status=2).stderr


def test_a_failed_start_needs_no_purge(fuzz, work):
    fails(fuzz, work, "--harness", "version")
    fuzz("tiny", "--abort-exec", 500)
    assert status(work)["execs"] == 500


def test_a_diagnosed_campaigns_figures_are_not_inherited(fuzz, work):
    fails(fuzz, work, "--harness", "wrong-range", "--abort-exec", 500)
    fuzz("tiny", "--abort-exec", 100)
    assert status(work)["execs"] == 100


def test_nothing_to_run_is_diagnosed(fuzz):
    assert "no input to run" in last_line(
        fuzz("tiny", "--kickstart", 0, status=1, limits=QUICK_DIAGNOSIS)
    )


def test_a_worker_that_has_run_its_share_hands_on_its_seeds(fuzz, work, seeds):
    fuzz(
        "gates", *seeds(*(b"..%02dopen sesame\0" % n for n in range(3))), "-p", 2, "--abort-exec", 3
    )
    assert status(work)["execs"] == 3


def test_an_empty_title_cannot_be_ignored(fuzz):
    assert "every title" in fuzz("tiny", "--ignore", "", status=2).stderr
