import re
import shlex
import stat
import subprocess
import sys
from pathlib import Path

import pytest


def test_fix_is_checked_against_every_bug(campaign, kafl, parser):
    campaign()
    half = kafl("replay", "--all", "-w", "work", "--kernel", parser("-DFIXED"), status=1)
    assert "gone        planted first" in half.stdout
    assert "reproduces  planted [red]second" in half.stdout
    assert half.stderr.splitlines()[-1].endswith("still failing: 1 of 2 bugs")
    whole = kafl("replay", "--all", "-w", "work", "--kernel", parser("-DALL_FIXED"))
    assert "No finding reproduces" in whole.stdout


def test_an_input_brings_its_own_campaign(campaign, kafl, guest, as_json):
    campaign()
    kafl("fuzz", "--kernel", guest("tiny"), "--abort-exec", 1)
    finding = as_json("status")["findings"][0]
    assert finding["title"] in kafl("replay", finding["input"]).stdout
    assert "kafl-horus/workdir" in kafl("replay", "work/corpus/../../seeds/0").stderr


def test_flags_can_stand_in_for_a_campaign(kafl, parser, tmp_path):
    (tmp_path / "input").write_bytes(b"fine")
    assert "ended normally" in kafl("replay", "input", "--kernel", parser()).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either an input FILE or --all"),
        (["--all", "--gdb"], "--gdb takes one input"),
        (["input", "-w", "absent"], "absent does not exist"),
        (["absent", "--kernel", "KERNEL"], "absent: No such file"),
        (["input", "--kernel", "KERNEL", "--payload-size", 4096], "over the limit of 4092"),
    ],
)
def test_bad_requests_get_one_line(kafl, parser, tmp_path, arguments, message):
    (tmp_path / "input").write_bytes(bytes(5000))
    words = [parser() if word == "KERNEL" else word for word in arguments]
    (line,) = kafl("replay", *words, status=1).stderr.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        # The pause outlasts both the VM's timeout and the check for a frozen VM.
        (["shell sleep 3.5", "continue", "backtrace", "continue"], " first_bug () at "),
        (["print size", "detach"], "$1 = 4"),
    ],
)
def test_gdb_stops_at_the_harness_and_at_the_crash(qemu, parser, tmp_path, steps, expected):
    (tmp_path / "input").write_bytes(b"xx!1")
    command = [Path(sys.executable).with_name("kafl"), "replay", "input", "--gdb", "--horus"]
    command += ["--kernel", parser(), "-m", "16", "-t", "0.1"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as replay:
        try:
            assert "waits for gdb" in replay.stdout.readline()
            gdb = shlex.split(replay.stdout.readline())
            socket = next(Path(word[14:]) for word in gdb if word.startswith("target remote "))
            assert socket.is_socket()
            assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700
            gdb += ["-batch", "-nx", *(word for step in steps for word in ("-ex", step))]
            session = subprocess.run(gdb, capture_output=True, text=True, timeout=120).stdout
            assert replay.wait(60) == 0
            assert replay.stdout.read().endswith("crash: planted first\n")
        finally:
            replay.kill()
    assert re.search(r"breakpoint [\d.]+, harness \(", session)
    assert expected in session
    assert not socket.parent.exists()
