import os
import re
import shutil
import subprocess
from pathlib import Path

SECOND = r"planted [red]second\x1b[31m"


def test_each_bug_holds_its_input_and_log_under_one_id(campaign, as_json):
    campaign()
    bugs = {bug["title"]: bug for bug in as_json("triage")}
    assert {title: bug["count"] for title, bug in bugs.items()} == {"planted first": 2, SECOND: 1}
    for title, mark, log in (("planted first", b"!1", "about to"), (SECOND, b"!2", "second log")):
        bug = bugs[title]
        assert bug["reproduces"] is True
        assert mark in Path(bug["input"]).read_bytes()
        assert log in Path(bug["log"]).read_text()
        assert all(f"_{bug['id']:05}" in Path(bug[key]).name for key in ("input", "log"))


def test_printed_command_works_when_pasted_elsewhere(campaign, kafl, tmp_path):
    summary = campaign("-w", "it's a folder").stdout
    triage = kafl("triage", "-w", "it's a folder").stdout
    commands = [re.findall(r"^  replay +(.*)", text, re.MULTILINE) for text in (summary, triage)]
    assert len(commands[0]) == 2
    assert commands[0] == commands[1]
    pasted = subprocess.run(
        ["/bin/sh", "-c", "; ".join(commands[0])],
        cwd="/",
        env=os.environ | {"PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "about to fail\nplanted first\ncrash: planted first" in pasted.stdout
    assert f"crash: {SECOND}" in pasted.stdout
    assert "\x1b" not in pasted.stdout + triage


def test_crash_that_needs_an_earlier_run_keeps_its_log(campaign, as_json):
    campaign("--reload", 0, seeds=[b"arm!", b"fire."])
    (bug,) = as_json("triage")
    assert (bug["title"], bug["reproduces"]) == ("planted stateful", False)
    assert "was armed" in Path(bug["log"]).read_text()


def test_findings_are_listed_though_the_kernel_is_gone(campaign, kafl, parser, tmp_path):
    campaign(kernel=shutil.copy(parser(), tmp_path))
    (tmp_path / parser().name).unlink()
    done = kafl("triage", "-w", "work")
    assert "does not exist" in done.stderr
    assert done.stdout.count("not replayed") == 2


def test_kernel_report_gets_files_and_lines(kafl, as_json):
    kafl("fuzz", "--horus", "--example", "planted", "-w", "work", "--stop-on-finding",
         "--seed", 1, "--abort-exec", 100_000, status=1, timeout=1800)  # fmt: skip
    (bug,) = as_json("triage")
    source = (Path(__file__).parents[2] / "agent/harnesses/planted.c").read_text().splitlines()
    top, caller, *_ = bug["stack"]
    assert (top["function"], caller["function"]) == ("planted_store_label", "planted_parse")
    assert top["file"].endswith("planted.c")
    assert not top["file"].startswith("/")
    assert "WRITE_ONCE" in source[top["line"] - 1]
    assert "planted_store_label(" in source[caller["line"] - 1]
    report = kafl("replay", bug["input"], "-w", "work").stdout
    assert re.search(rf"planted_store_label\S+ {top['file']}:{top['line']}\n", report)
