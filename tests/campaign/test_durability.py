"""What reaches the disk when, and what a power cut may leave of it."""

import json
import os
import re
import subprocess

import pytest
from campaign.watching import KAFL, running, status, until
from hypothesis import given
from hypothesis import strategies as st

from kafl_fuzzer_horus.workdir.durability import is_damaged_copy

CRASH = b"....open sesame\0"
DAMAGE = {
    "empty": lambda old: b"",
    "cut short": lambda old: old[: len(old) // 2],
    "zeros": lambda old: bytes(len(old)),
    "zeros at the end": lambda old: old[: len(old) // 2].ljust(len(old), b"\0"),
}


def put(file, data):
    file.write_bytes(data)
    os.utime(file, (1, 1))


def test_the_order_of_syncs(fuzz, work, tmp_path):
    fuzz("gates", "--no-redqueen", "--abort-exec", 1)
    put(work / "imports/crash", CRASH)
    put(work / "imports/short", b"")
    trace = tmp_path / "trace"
    calls = "-etrace=fsync,rename,unlink,write"
    command = [KAFL, "fuzz", "-w", work, "--resume", "--abort-time", "3s"]
    subprocess.run(["strace", "-fy", "--seccomp-bpf", calls, "-o", trace, *command], check=True)
    text = trace.read_text().replace(f"{work}/", "")

    def durable(folder, name):
        staged = r"fsync\(\d+<.staged>.*\n(?:(?!.*staged).*\n)*"
        return staged + rf'.*rename\(".staged", "{folder}/{name}(?s:.*?)fsync\(\d+<{folder}>'

    def is_in_order(*patterns):
        return re.search("(?s:.*?)".join(patterns), text)

    finding = [durable("logs", "crash_"), durable("metadata", "node_")]
    finding += [durable("corpus/crash", "payload_"), r"write\(1<.*Found \(crash\)"]
    assert is_in_order(*finding, r'unlink\("imports/crash')
    corpus = ['rename.*"corpus/regular/', r"write\(\d+<horus.journal>", r"fsync\(\d+<horus.journal"]
    assert is_in_order(*corpus, r"fsync\(\d+<corpus/regular>", r'unlink\("imports/short')
    manager, syncer = text.split()[0], re.search(r"(\d+) +fsync\(\d+<horus.journal", text)[1]
    assert manager != syncer
    assert is_in_order(r'unlink\("imports/short', 'rename.*"stats"', 'rename.*"stats"')


def test_a_failing_import_or_seed_of_a_known_bug_is_kept_once(fuzz, work, seeds):
    wanted = [CRASH, CRASH + b"1", CRASH + b"2"]
    fuzz("gates", "--no-redqueen", *seeds(b"a", *wanted[:2]), "--abort-exec", 10)
    for number, data in enumerate([*wanted, wanted[2]]):
        put(work / f"imports/{number}", data)
    with running(work, "--resume"):
        until(lambda: not any((work / "imports").iterdir()))
    assert sorted(file.read_bytes() for file in work.glob("corpus/crash/*")) == wanted


def summary(work):
    figures = status(work)
    inputs = {str(file.relative_to(work)): file.read_bytes() for file in work.glob("corpus/*/*")}
    return figures["edges"], [(each["id"], each["title"]) for each in figures["findings"]], inputs


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_power_cut_loses_nothing_that_has_a_copy(fuzz, kafl, work, damage):
    fuzz("gates", "--abort-exec", 20_000)
    before, execs = summary(work), status(work)["execs"]
    groups = [
        ["config.yaml", "stats", "guest_files", "corpus/*/*", "metadata/*", "bitmaps/*"],
        ["horus.json", "horus.journal", "stats.csv", "worker_stats_*"],
        ["corpus/*/*"],
    ]
    for group in groups:
        for file in (file for pattern in group for file in work.glob(pattern)):
            file.write_bytes(DAMAGE[damage](file.read_bytes()))
        assert summary(work)[:2] == before[:2]
        assert "planted crash" in kafl("triage", "-w", work).stdout
        assert not kafl("fuzz", "--resume", "-w", work, "--abort-exec", 1).stderr
        execs += 1
        assert summary(work) == before and status(work)["execs"] == execs
        assert json.loads((work / "horus.json").read_text())["format"]
        assert (work / "stats.csv").read_text().startswith("#secs")


def test_with_every_file_empty_the_flags_are_enough(fuzz, work):
    fuzz("gates", "--abort-exec", 20_000)
    for file in filter(os.path.isfile, work.rglob("*")):
        file.write_bytes(b"")
    assert status(work)["execs"] == 0
    fuzz("gates", "--resume", "--abort-exec", 20_000)
    assert "planted crash" in {each["title"] for each in status(work)["findings"]}


@given(st.binary(), st.integers(0, 30), st.integers(0, 30))
def test_damage_is_told_from_an_edit(whole, zeroed, kept):
    copy = (bytes(len(whole[:zeroed])) + whole[zeroed:])[:kept]
    assert is_damaged_copy(copy, whole) == (copy != whole)
    assert not is_damaged_copy(b"b" + copy, b"a" + whole)
