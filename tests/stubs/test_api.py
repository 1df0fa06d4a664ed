"""The Python API, on real guests."""

import json
import os
import shutil
import signal
from array import array
from pathlib import Path

import pytest
from kernel.campaigns import DOCS, shell, shell_blocks
from vm.sanitized import sanitized_vm

from kafl_fuzzer_horus.api import Guest, HorusError, StaleView, VmLost, findings, inputs
from kafl_fuzzer_horus.examples.kernel import example_kernel
from kafl_fuzzer_horus.target import prepare

GUESTS = Path(__file__).parent / "guests"


@pytest.fixture(params=["release", "sanitized"])
def summer(request, guest, qemu, monkeypatch):
    if request.param == "sanitized":
        monkeypatch.setattr(prepare, "portable_vm", sanitized_vm)
    with Guest(guest(GUESTS / "summer.c")) as running:
        stubs = enumerate(("struct shapes", "struct summary"), 1)
        yield running, *(running.stub(number, GUESTS / "shapes.h", name) for number, name in stubs)


def test_stubs_in_both_directions(summer):
    guest, request, summary = summer
    tree = {"value": 1000, "children": [{"value": 2000}, {"children": [{"value": 4000}]}]}
    for count in (2000, 0, 5):
        grid = [[], [{"y": -20}]]
        request.write(
            {"small": -1, "medium": count, "grid": grid, "tree": tree, "numbers": range(count)}
        )
        assert guest.run().kind == "regular"
        assert summary.read().sum == 7000 - 21 + sum(range(count))
        assert list(summary.read().squares) == [number**2 for number in range(count)]


def test_a_run_sees_nothing_of_earlier_ones(summer):
    guest, request, summary = summer

    def dirt(value, data=b""):
        if value is not None:
            request.write(value)
        guest.run(data)
        return summary.read().dirt

    clean = dirt({"small": 1})
    for scribbles in (b"", b"s"):
        for later, expected in (({"small": 1}, clean), (None, 0)):
            assert dirt({"numbers": [-1] * 2500}, scribbles) > 10_000
            assert dirt(later) == expected


def test_a_view_ends_with_the_next_run(summer):
    guest, _, summary = summer
    with pytest.raises(HorusError, match="nothing has been written to stub 2"):
        summary.read()
    guest.run()
    view = summary.read()
    guest.run()
    with pytest.raises(StaleView):
        _ = view.sum


def test_one_stubs_view_can_be_written_to_another(summer):
    guest, request, summary = summer
    request.write({"medium": 4})
    guest.run()
    request.write({"numbers": summary.read().squares})
    guest.run()
    assert summary.read().sum == 0 + 1 + 4 + 9


def test_an_answer_that_outgrows_its_stub(summer):
    guest, request, summary = summer
    request.write({"medium": 5000})
    guest.run()
    with pytest.raises(HorusError, match=f"needs {16 + 24 + 4 * 5000} bytes, but stub 2 has 8192"):
        summary.read()


def test_a_write_outlasts_the_taking_of_an_incremental_snapshot(summer):
    guest, request, summary = summer
    request.write({"small": 7})
    guest.run(b"i")
    assert summary.read().sum == 7


def test_mistakes_are_named(summer):
    guest, *_ = summer
    guest.run()
    with pytest.raises(HorusError, match="no stub region with id 3"):
        guest.stub(3, GUESTS / "shapes.h", "struct node")
    with pytest.raises(HorusError, match="built with this header"):
        guest.stub(2, GUESTS / "shapes.h", "struct shapes").read()
    with pytest.raises(HorusError, match="traced=True"):
        guest.comparisons()


def test_coverage_comparisons_and_findings(summer):
    guest, *_ = summer
    guest.run(b"ABCD", traced=True)
    assert all(guest.bitmap[edge] for edge in guest.edges()) and guest.edges()
    (magic,) = (each.right for each in guest.comparisons() if each.left == 0x44434241)
    assert guest.run(magic.to_bytes(4, "little"))[:2] == ("crash", "planted crash")


def test_an_array_is_given_whole(summer):
    guest, *_ = summer
    guest.run(array("I", [0x44434241]), traced=True)
    assert any(each.left == 0x44434241 for each in guest.comparisons())


def test_stubs_outlast_a_lost_vm(summer):
    guest, request, summary = summer
    os.kill(guest._vm.pid, signal.SIGKILL)
    with pytest.raises(VmLost):
        guest.run()
    request.write({"small": 7})
    guest.run()
    assert summary.read().sum == 7


def test_an_interrupted_run_leaves_nothing_to_the_next(guest, qemu):
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with Guest(guest("hostile"), wall_timeout=100) as hostile:
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        with pytest.raises(KeyboardInterrupt):
            hostile.run(b"spin")
        signal.signal(signal.SIGALRM, earlier)
        assert hostile.run(b"fine").kind == "regular"


@pytest.mark.parametrize(
    "setting",
    [
        {"machine": "x"},
        {"wall_timeout": 300},
        {"sharedir": "absent"},
        {"colour": 1},
        {"memory_mb": 0},
        {"harness": "two names"},
        {"extra": "'"},
        {"ip0": (2, 1)},
    ],
)
def test_a_wrong_setting_is_named(guest, setting):
    with pytest.raises(HorusError, match=next(iter(setting))):
        Guest(guest("tiny"), **setting)


@pytest.fixture
def project(kafl, guest, tmp_path):
    """Its campaign, in work/, has one finding."""
    folder = tmp_path / "project"
    (folder / "seeds").mkdir(parents=True)
    (folder / "seeds/crash").write_bytes(b"....open sesame\0")
    (folder / "seeds/fine").write_bytes(b"fine")
    shutil.copy(guest("gates"), folder / "kernel")
    flags = ("--horus", "--kernel", "kernel", "-m", 48, "--seed-dir", "seeds", "--abort-exec", 2)
    kafl("fuzz", *flags, "-w", "work", cwd=folder)
    return folder


@pytest.mark.filterwarnings("error")
def test_a_moved_work_directory_gives_its_guest_findings_and_inputs(project, tmp_path):
    work = project.rename(tmp_path / "moved") / "work"
    (finding,), (fine,) = findings(work), inputs(work)
    with Guest(workdir=work) as guest:
        assert guest.run(finding.input.read_bytes())[:2] == (finding.kind, "planted crash")
        assert guest.run(fine.read_bytes()).kind == "regular"


def test_keywords_override_a_work_directory(project, guest):
    work = project / "work"
    with pytest.warns(UserWarning, match="the kernel has changed"):
        fixed = Guest(guest("tiny"), workdir=work, wall_timeout=2)
    with fixed:
        assert (fixed._vm.config.memory_mb, fixed._vm.config.wall_timeout) == (48, 2)
        assert fixed.run(findings(work)[0].input.read_bytes()).kind == "regular"


@pytest.mark.parametrize("opens", [findings, inputs, lambda folder: Guest(workdir=folder)])
def test_another_folder_is_refused(tmp_path, opens):
    with pytest.raises(HorusError, match="is not a Horus work directory"):
        opens(tmp_path)


def test_the_manuals_example(qemu, tmp_path):
    (tmp_path / "bzImage").symlink_to(example_kernel() / "bzImage")
    page = DOCS / "api.md"
    output = shell("".join(shell_blocks(page)), tmp_path)
    assert page.read_text().partition("```text\n")[2].partition("```")[0] in output


def test_the_transfer_benchmark(kafl):
    example_kernel()
    rows = json.loads(kafl("bench", "transfer", "--json", timeout=600).stdout)["rows"]
    assert {row["direction"] for row in rows} == {"to_guest", "from_guest"}
    assert (rows[0]["bytes"], rows[-1]["bytes"]) == (1 << 10, 4 << 20)
    for row in rows:
        assert row["ratio"] == pytest.approx(row["virtio_serial"]["median"] / row["stub"]["median"])
        assert 0 < row["p"] <= 1 and row["shared_buffer_ratio"] > 0
