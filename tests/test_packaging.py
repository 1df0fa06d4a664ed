"""Horus, installed in each way, runs the main job from outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from kafl_fuzzer_horus.examples.kernel import example_kernel

ROOT = Path(__file__).parent.parent


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(repository):
    run(sys.executable, "-m", "build", cwd=repository)
    return next(repository.glob("dist/*.whl"))


def git_url(repository):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *arguments, cwd=repository)
    return f"git+file://{repository}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_horus_finds_the_planted_bug(source, qemu, tmp_path):
    example_kernel()
    repository, venv, work = tmp_path / "horus", tmp_path / "venv", tmp_path / "work"
    repository.mkdir()
    files = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    run("xargs", "-0", "cp", "--parents", "-Pt", repository, input=files, cwd=ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    run(*pip, "install", "--no-compile", source(repository))

    kafl = venv / "bin/kafl"
    assert f"## {run(kafl, '--version').split()[-1]}\n" in (ROOT / "CHANGELOG.md").read_text()
    run(
        kafl,
        "fuzz",
        "--horus",
        "--example",
        "planted",
        "-w",
        work,
        "--abort-exec",
        "50000",
        cwd="/",
    )
    findings = json.loads(run(kafl, "status", "--json", "-w", work))["findings"]
    assert {finding["kind"] for finding in findings} == {"kasan"}
