"""Checksums in real guests. Every campaign is bounded by executions, not by time."""

import struct
import zlib
from functools import reduce
from pathlib import Path
from random import Random

import msgpack
import pytest
from campaign.watching import titles

from kafl_fuzzer_horus.stages.checksums.examination import Examination
from kafl_fuzzer_horus.stages.checksums.sums import Repairer
from kafl_fuzzer_horus.stages.redqueen.solver import Solver
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.executor import standalone_executor
from kafl_fuzzer_horus.vm.machine import Vm

SOURCE = Path(__file__).with_name("guests") / "sums.c"
BODY = bytes(range(60, 108))
PLANTED = {"changed", "resized", "solved"}


def balanced(head, tail):
    return head + bytes([-sum(head + tail) % 256]) + tail


def internet(head, tail, pseudo_header=b""):
    words = struct.iter_unpack(">H", pseudo_header + head + tail)
    return head + struct.pack(">H", -sum(word for (word,) in words) % 0xFFFF) + tail


def crc(data):
    return struct.pack(">I", zlib.crc32(data))


def unknown_sum(data):
    return reduce(lambda total, byte: (total * 31 + byte) % 65536, data, 0x1234)


ADDRESSES = bytes([192, 0, 2, 1, 192, 0, 2, 2])
HEADER = b"hdr" + crc(BODY) + b"12345678"
INNER = struct.pack(">H", unknown_sum(BODY)) + BODY
SEEDS = {
    "table": balanced(b"TABL12345", b"abcdef" + BODY),
    "segment": internet(b"\x45\0\0\x58ab\0\0\x40\6", ADDRESSES)
    + internet(b"portsequackn\x50\2wi", b"\0\0" + BODY, ADDRESSES + struct.pack(">HH", 6, 68)),
    "archive": bytes([sum(HEADER) % 256]) + HEADER + BODY,
    "archive_crc_first": balanced(b"", HEADER) + BODY,
    "overlapping": balanced(b"", crc(BODY) + BODY),
    "unknown": bytes([unknown_sum(INNER) % 256]) + INNER,
    "equal_bytes": b"a" * 64,
}
KNOWN = ["table", "segment", "archive", "archive_crc_first", "overlapping"]


@pytest.fixture
def parser(guest):
    return lambda name: guest(SOURCE, "-Wno-unused", f"-DFORMAT={name}")


@pytest.fixture
def fuzz(kafl, parser, tmp_path):
    """Returns the work directory of a campaign that starts from one valid input."""

    def run(name, executions, *flags, work="work"):
        (tmp_path / "seeds").mkdir(exist_ok=True)
        (tmp_path / "seeds/valid").write_bytes(SEEDS[name])
        campaign = ["-w", work, "--seed-dir", "seeds", "--seed", 1, "--abort-exec", executions]
        kafl("fuzz", "--horus", "--kernel", parser(name), *campaign, *flags)
        return tmp_path / work

    return run


def crashes(work):
    return {title for _, title in titles(work)}


def corpus(work):
    return {path.name: path.read_bytes() for path in work.glob("corpus/*/*")}


def traced_share(work):
    counters = msgpack.unpackb((work / "stats").read_bytes())["horus"]["counters"]
    return counters["traced"] / counters["execs"]


@pytest.mark.parametrize("name", KNOWN)
def test_repaired_mutants_keep_the_path(qemu, parser, name):
    data = SEEDS[name]
    with Vm(VmConfig(qemu, parser(name), memory_mb=64)) as vm:
        executor = standalone_executor(vm, data)
        path = executor.run(data, "import")
        for random in map(Random, range(10)):
            examination = Examination(executor, random, data, path)
            examination.search()
            repairer = Repairer(data, examination.sums, random)
            changed = [data[:-9] + random.randbytes(9) for _ in range(100)]
            if name == "segment":
                changed = [each[:13] + b"\7" + each[14:] for each in changed]  # an address
            resized = [data[:-9] + random.randbytes(9 + more) for more in range(1, 9)] * 4
            assert executor.run_batch(changed, "test").count(path) < 5
            assert executor.run_batch(map(repairer.repair, changed), "test").count(path) > 95
            repaired = (Repairer(data, examination.sums, random).repair(each) for each in resized)
            assert executor.run_batch(repaired, "test").count(path) > 8
        assert executor.traced == 0


@pytest.mark.parametrize("name", KNOWN)
def test_a_campaign_gets_behind_known_sums(fuzz, name):
    assert crashes(fuzz(name, 100_000)) >= PLANTED


def test_only_repair_gets_behind_a_pseudo_header(fuzz):
    work = fuzz("segment", 500_000, "--no-redqueen", "--disable", "growth")
    behind = {"changed", "readdressed", "shortened"}
    assert crashes(work) >= behind
    assert traced_share(work) == 0
    assert not behind & crashes(fuzz("segment", 500_000, "--disable", "repair", work="control"))


def test_a_campaign_with_repairs_replays(fuzz):
    first, second = (corpus(fuzz("segment", 50_000, work=work)) for work in ("first", "second"))
    assert first == second


def test_nested_sums_of_unknown_algorithms_are_recognised(qemu, parser):
    data = SEEDS["unknown"]
    with Vm(VmConfig(qemu, parser("unknown"), memory_mb=64)) as vm:
        found = Solver(standalone_executor(vm, data), seed=0).checksums(data)
    assert {(each.offset, each.size) for each in found.members} == {(0, 1), (1, 2)}


def test_traced_runs_repair_unknown_algorithms(fuzz):
    # Only a repaired mutant reaches these. Few are traced, so either may take its time.
    by_mutants = {"changed", "resized"}
    assert by_mutants & crashes(fuzz("unknown", 2_000_000))
    assert not by_mutants & crashes(fuzz("unknown", 2_000_000, "--disable", "repair", work="off"))


def test_repair_stops_where_it_does_not_pay(fuzz):
    assert traced_share(fuzz("equal_bytes", 1_000_000)) < 0.02
