"""A bug is called gone only if it is, and a changed guest makes nothing seem known."""

import json
import shutil
from pathlib import Path

import pytest
from campaign.watching import last_line

from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.workdir.guest_files import fingerprint

HALF_FIXED = Path(__file__).parent / "guests/half_fixed.c"
FORMAT_1 = Path(__file__).parent.parent / "campaign/format_1"


def inputs(workdir):
    return {file.relative_to(workdir): file.read_bytes() for file in workdir.glob("corpus/*/*")}


def test_a_fix_that_is_not_enough_is_found_out(campaign, kafl, guest, as_json, tmp_path):
    def rebuild(limit):
        return shutil.copy(guest(HALF_FIXED, f"-DLIMIT={limit}"), tmp_path / "kernel")

    campaign(seeds=[b"\xf0", b"\x01"], kernel=rebuild(255))
    rebuild(100)
    assert "gone" in kafl("replay", "--all", "-w", "work").stdout
    resumed = kafl("fuzz", "--resume", "-w", "work", "--abort-exec", 2000)
    assert "Found (crash): planted overflow" in resumed.stdout
    assert "reproduces" in kafl("replay", "--all", "-w", "work", status=1).stdout
    assert as_json("triage")[0]["reproduces"]
    rebuild(16)
    assert "gone" in kafl("replay", "--all", "-w", "work").stdout


def test_a_resume_measures_a_changed_guest_anew(campaign, kafl, parser, as_json, tmp_path):
    """What was a regular input may now be a finding."""
    campaign(kernel=parser("-DALL_FIXED", "-O0"))
    assert not as_json("status")["findings"]
    shutil.rmtree(tmp_path / "seeds")
    kafl("fuzz", "--resume", "-w", "work", "--kernel", parser(), "--abort-exec", 1)
    status = as_json("status")
    assert "planted first" in {each["title"] for each in status["findings"]}
    assert f" {status['edges']} edges (the" in kafl("cov", "-w", "work").stdout


def test_a_finding_that_never_failed_alone_is_not_gone(campaign, kafl, parser):
    campaign("--reload", 0, seeds=[b"arm!", b"fire."])
    for flags in ([], ["--kernel", parser("-DFIXED")]):
        done = kafl("replay", "--all", "-w", "work", *flags, status=1)
        assert done.stdout.startswith("unknown     planted stateful")
        assert "cannot show a fix of 1 of 1 bug" in last_line(done)


@pytest.mark.parametrize("command", [["replay", "--all"], ["triage"]], ids=" ".join)
@pytest.mark.parametrize("first", [["--harness", "first"], []], ids=["named", "unnamed"])
def test_another_harness_gives_no_verdict(campaign, kafl, command, first):
    campaign(*first)
    done = kafl(*command, "-w", "work", "--harness", "second", status=1)
    assert "is a campaign on" in last_line(done) and not done.stdout


def test_an_ignored_bug_is_not_gone(campaign, kafl):
    campaign()
    done = kafl("replay", "--all", "-w", "work", "--ignore", "planted")
    assert done.stdout.count("ignored     planted") == 2 and "gone" not in done.stdout


@pytest.mark.parametrize("has_journal", [True, False])
def test_format_1_opens_whole(kafl, parser, as_json, tmp_path, has_journal):
    """Release 0.2.0 wrote that folder, in a campaign on guests/parser.c."""
    work, guest = shutil.copytree(FORMAT_1, tmp_path / "work"), ["--kernel", parser()]
    if not has_journal:
        (work / "horus.journal").unlink()
    before, saved = as_json("status"), inputs(work)
    assert (before["corpus"], len(before["findings"]), before["execs"]) == (4, 3, 7)
    assert kafl("replay", "--all", "-w", work, *guest, status=1).stdout.count("reproduces") == 3

    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds/known").write_bytes(b"xxxx")
    resume = ["fuzz", "--resume", "-w", work, *guest, "--seed-dir", "seeds", "--abort-exec", 1]
    assert "Checking 7 saved inputs" in kafl(*resume).stdout
    after = as_json("status")
    assert inputs(work) == saved and (after["edges"], after["execs"]) == (before["edges"], 8)
    assert [each["title"] for each in after["findings"]] == [
        each["title"].replace("timeout", "timeout in harness") for each in before["findings"]
    ]
    assert all(each["log"] for each in after["findings"])
    assert json.loads((work / "horus.json").read_text())["format"] == 2
    assert "Checking" not in kafl(*resume).stdout


def test_a_file_in_a_folder_that_is_a_disk_belongs_to_the_guest(tmp_path):
    config = VmConfig(tmp_path, extra=["-hda", f"fat:rw:{tmp_path}"])
    (tmp_path / "driver").write_text("buggy")
    before = fingerprint(config)
    assert fingerprint(config) == before
    (tmp_path / "driver").write_text("mended")
    assert fingerprint(config) != before
