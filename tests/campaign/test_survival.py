"""Whatever is killed, frozen or full, nothing is lost and nothing is left running."""

import os
import shutil
import signal
import subprocess
import time

import msgpack
import pytest
from campaign.inflate import inflate
from campaign.soak import soak
from campaign.watching import KAFL, is_alive, last_line, running, saved, status, until


@pytest.fixture
def gates(guest, qemu):
    return "--horus", "--kernel", guest("gates"), "-t", "0.5"


def goes_on(workdir):
    execs = status(workdir)["execs"]
    until(lambda: status(workdir)["execs"] > execs + 1000)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_cleanly(work, gates, ending):
    # Under nohup it would inherit an ignored SIGHUP, and rightly carry on.
    heeding = {"preexec_fn": lambda: signal.signal(ending, signal.SIG_DFL)}
    with running(work, *gates, "-p", 2, start_new_session=True, **heeding) as campaign:
        os.killpg(campaign.pid, ending)
        output = campaign.communicate(timeout=60)[0]
        assert campaign.returncode == 0 and "Ended: " in output and "Traceback" not in output
    assert not status(work)["running"]


def test_no_vm_outlives_a_sigkill_even_if_frozen(work, gates):
    with running(work, *gates, "-p", 2) as campaign:
        until(lambda: len(campaign.vms()) == 2)
        family = campaign.children(recursive=True)
        campaign.vms()[0].suspend()
        campaign.kill()
        until(lambda: not any(map(is_alive, family)))


@pytest.mark.parametrize("victim", ["vms", "workers"])
def test_what_is_killed_is_replaced_and_counted(work, gates, victim):
    with running(work, *gates) as campaign:
        getattr(campaign, victim)()[0].kill()
        until(lambda: status(work)["restarts"] == 1)
        goes_on(work)
        until(lambda: {each["kind"] for each in status(work)["findings"]} == {"crash", "kasan"})
    assert {each["title"] for each in status(work)["findings"]} == {"planted crash", "kasan"}


def test_a_frozen_vm_shows_a_rate_of_zero_and_is_replaced(work, gates):
    with running(work, *gates, "-t", 2) as campaign:
        until(lambda: status(work)["workers"][0]["execs_per_sec"])
        (frozen,) = campaign.vms()
        frozen.suspend()
        until(lambda: status(work)["workers"][0]["execs_per_sec"] == 0)
        until(lambda: status(work)["restarts"] == 1)
        assert not is_alive(frozen)
        goes_on(work)


def test_a_long_ctrl_z_replaces_no_worker(work, guest, qemu):
    limits = {"campaign.pool._SILENT_SECONDS": 3, "campaign.pool._AWAY_SECONDS": 1}
    with running(work, "--horus", "--kernel", guest("tiny"), "-t", 60, limits=limits) as campaign:
        (worker,) = campaign.workers()
        worker.suspend()
        time.sleep(0.5)
        campaign.suspend()
        time.sleep(3)
        campaign.resume()
        time.sleep(0.5)
        worker.resume()
        goes_on(work)
        assert is_alive(worker) and not status(work)["restarts"]


def test_a_resume_with_the_same_seed_makes_new_mutants(fuzz, work, seeds):
    log, options = work / "hprintf_00.log", ["--payload-size", 4096, "--no-redqueen", "-D"]
    fuzz("echo", *seeds(bytes(64)), *options, "--abort-exec", 20_000)
    files, runs = saved(work), []
    for _ in range(2):
        log.unlink()
        fuzz("echo", "--resume", "--abort-exec", 1000)
        runs.append(set(log.read_text().split()))
    assert saved(work) == files and len(runs[0] & runs[1]) < len(runs[0]) / 2


@pytest.mark.parametrize(
    "damage",
    [bytes, lambda old: b"", lambda old: old[: len(old) // 2], lambda old: old[:99] + b"\xc1" * 9],
    ids=["whole journal", "no journal", "half a journal", "corrupt journal"],
)
def test_a_resumed_campaign_carries_on(fuzz, kafl, work, damage):
    fuzz("gates", "--abort-exec", 200_000)
    (work / "horus.journal").write_bytes(damage((work / "horus.journal").read_bytes()))
    before, files = status(work), saved(work)
    kafl("fuzz", "--resume", "-w", work, "--abort-exec", 1)
    after = status(work)
    assert [after[key] for key in ("edges", "corpus", "findings")] == [
        before[key] for key in ("edges", "corpus", "findings")
    ]
    assert after["execs"] == before["execs"] + 1 and after["seconds"] >= before["seconds"]
    assert saved(work) == files


def test_a_write_that_fails_stops_cleanly_and_resumes(fuzz, kafl, work):
    fuzz("gates", "--no-redqueen", "--abort-exec", 100)
    # Every file is staged under this name, so from here on the disk is full.
    (work / ".staged").unlink(missing_ok=True)
    with running(work, "--resume", "--no-redqueen") as campaign:
        until(lambda: try_to_link(work / ".staged", "/dev/full"))
        output = campaign.communicate()[0]
    assert campaign.returncode == 1 and "Traceback" not in output
    assert "No space left on device" in output.splitlines()[-1] and "--resume" in output
    files = saved(work)
    (work / ".staged").unlink(missing_ok=True)
    kafl("fuzz", "--resume", "-w", work, "--redqueen", "--abort-exec", 50_000)
    assert saved(work) > files


def try_to_link(link, target):
    try:
        link.symlink_to(target)
    except FileExistsError:
        return False
    return True


def test_two_campaigns_cannot_share_a_folder(kafl, work, gates):
    with running(work, *gates):
        for flag in ("--purge", "--resume"):
            done = kafl("fuzz", *gates, "-w", work, flag, status=1)
            assert "another campaign is running" in last_line(done)
        goes_on(work)


def test_only_a_work_directory_is_purged(fuzz, work):
    work.mkdir()
    (work / "thesis.tex").write_text("years of work")
    assert "not a work directory" in last_line(fuzz("tiny", "--purge", status=1))
    assert [path.name for path in work.iterdir()] == ["thesis.tex"]


def test_an_earlier_campaign_needs_purge_or_resume(fuzz, work):
    fuzz("gates", "--abort-exec", 20_000)
    files = saved(work)
    assert "--resume" in last_line(fuzz("tiny", status=1)) and saved(work) == files
    fuzz("tiny", "--purge", "--abort-exec", 100)
    assert status(work)["execs"] == 100 and not status(work)["findings"]


def test_a_newer_format_is_refused(fuzz, kafl, work):
    fuzz("tiny", "--abort-exec", 100)
    (work / "horus.json").write_text('{"format": 999}')
    assert "from a newer Horus" in last_line(kafl("status", "-w", work, status=1))


def test_a_short_soak(work, kafl):
    kafl("fuzz", "--horus", "--example", "x509", "-w", work, "--abort-exec", 100, timeout=1800)
    report = soak(work, seconds=20, pause=1)
    assert report["manager kills"] >= 2 and report["corpus"] > 1


def test_nohup_outlasts_a_hangup(work, gates):
    with running(work, *gates, start_new_session=True, preexec_fn=ignore_hangups) as campaign:
        os.killpg(campaign.pid, signal.SIGHUP)
        goes_on(work)
        goes_on(work)
        assert campaign.poll() is None and not status(work)["restarts"]


def ignore_hangups():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)


@pytest.mark.parametrize(
    ("flag", "cause"), [("--qemu-extra=-bogus", "-bogus"), ("--harness=other", "campaign on")]
)
def test_a_failed_resume_changes_no_setting(fuzz, kafl, work, flag, cause):
    fuzz("gates", "--abort-exec", 100, "--append", "")
    settings = (work / "config.yaml").read_text()
    assert cause in last_line(kafl("fuzz", "--resume", "-w", work, flag, status=1))
    (work / "corpus/regular/77").touch()
    kafl("fuzz", "--resume", "-w", work, "--abort-exec", 100)
    assert (work / "config.yaml").read_text() == settings


def test_seeds_that_had_no_turn_get_one_after_a_resume(fuzz, kafl, work, seeds, tmp_path):
    fuzz("gates", *seeds(b"a", b"bb", b"....open sesame\0"), "--abort-exec", 1)
    kafl("fuzz", "--resume", "-w", work, "--abort-exec", 3)
    assert len(status(work)["findings"]) == 1
    shutil.rmtree(tmp_path / "seeds")
    kafl("fuzz", "--resume", "-w", work, "--abort-exec", 1)


def test_a_disk_that_fills_at_the_journal_loses_no_finding(work, seeds, guest):
    inputs = seeds(b"....open sesame\0", (0x0DDBA115).to_bytes(32, "little"), b"a")
    with running(work, "--horus", "--kernel", guest("gates"), "--no-redqueen") as campaign:
        (work / "full").symlink_to("/dev/full")
        (work / "full").replace(work / "horus.journal")
        for seed in inputs[1].iterdir():
            seed.replace(work / "imports" / seed.name)
        assert "No space left on device" in campaign.communicate()[0]
    (work / "horus.journal").unlink()
    with running(work, "--resume"):
        until(lambda: not any((work / "imports").iterdir()))
    findings = status(work)["findings"]
    assert {each["title"] for each in findings} == {"planted crash", "kasan"}
    assert len({each["id"] for each in findings}) == len(findings)


def test_kills_at_any_moment_of_a_resume(fuzz, kafl, work):
    fuzz("gates", "--abort-exec", 100_000)
    inflate(work, 3000)
    (work / "horus.journal").unlink()
    files = saved(work)
    for journal_bytes in (1, 50_000):
        with subprocess.Popen([KAFL, "fuzz", "--resume", "-w", work]) as resume:
            while not (work / "horus.journal").exists() or journal_size(work) < journal_bytes:
                assert resume.poll() is None
            resume.kill()
    kafl("fuzz", "--resume", "-w", work, "--abort-exec", 1)
    paths = msgpack.unpackb((work / "stats").read_bytes())["findings"]
    assert saved(work) >= files and sum(paths.values()) == len(saved(work))


def journal_size(work):
    return (work / "horus.journal").stat().st_size
