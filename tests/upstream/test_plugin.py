"""`--engine upstream`, and living beside the kAFL fuzzer's package."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from kafl_fuzzer_horus.cli import horus

UPSTREAM = ("fuzz", "--engine", "upstream", "-w", "work")


@pytest.fixture
def mock_kafl(tmp_path, monkeypatch):
    """Installs a package of that name, with these files."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))

    def install(files):
        for name, text in files.items():
            file = tmp_path / "site/kafl_fuzzer" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)

    return install


@pytest.mark.parametrize("command", [UPSTREAM, ("bench", "redqueen", "--engine=upstream")])
def test_without_kafl(kafl, mock_kafl, command):
    mock_kafl({"__init__.py": "raise ImportError"})
    assert "needs the kAFL fuzzer" in kafl(*command, status=1).stderr


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ("", "ConfigParserBuilder does not load"),
        ("def ConfigParserBuilder(extra): pass", "ConfigParserBuilder takes (extra), not ()"),
    ],
)
def test_a_kafl_that_differs_is_refused_with_the_reason(kafl, mock_kafl, config, reason):
    mock_kafl({"__init__.py": "", "common/config.py": config})
    assert reason in kafl(*UPSTREAM, status=1).stderr


def test_the_engine_is_not_taken_from_a_variable(kafl, monkeypatch):
    monkeypatch.setenv("KAFL_ENGINE", "upstream")
    assert "pass --engine upstream" in kafl("fuzz", status=1).stderr


def test_an_ordinary_command_does_not_import_the_plugin():
    code = "import sys, kafl_fuzzer_horus.cli.main as m; m._parser(['@']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "kafl_fuzzer_horus.cli.bench" in modules
    assert "kafl_fuzzer_horus.upstream" not in modules


def test_horus_notices_an_overwritten_kafl_and_its_advice_restores_it(
    tmp_path, monkeypatch, capsys
):
    (tmp_path / "horus").write_text("from kafl_fuzzer_horus.cli.horus import main")
    (tmp_path / "kafl").write_text("from kafl_fuzzer.__main__ import main")
    monkeypatch.setattr(sys, "argv", [str(tmp_path / "horus"), "fuzz", "--example"])
    assert horus.main() == 0
    printed = capsys.readouterr()
    assert "planted" in printed.out
    subprocess.run(shlex.split(printed.err.split("restore ours with: ")[1]), check=True)
    assert horus.main() == 0
    assert capsys.readouterr().err == ""


def test_a_changed_method_of_the_real_kafl_is_refused(
    kafl, kafl_fuzzer, mock_kafl, monkeypatch, tmp_path
):
    shutil.copytree(kafl_fuzzer / "kafl_fuzzer", tmp_path / "site/kafl_fuzzer")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'site'}:{kafl_fuzzer}")
    file = tmp_path / "site/kafl_fuzzer/worker/qemu.py"
    file.write_text(file.read_text().replace("self.cmd", "self.words"))
    assert "qemu.__init__ does not use cmd" in kafl(*UPSTREAM, status=1).stderr


def crashes(tmp_path):
    return [file.read_bytes() for file in (tmp_path / "work/corpus/crash").iterdir()]


def test_kafl_solves_both_gates_with_horus(
    kafl, kafl_fuzzer, either_vm, own_guest, seeds, tmp_path
):
    done = kafl(
        *(*UPSTREAM, "--horus", "--kernel", own_guest("events"), "-m", 32, *seeds, "-D"),
        *("--abort-exec", 600, "-t", 1, "--qemu-path", either_vm["qemu"]),
        timeout=900,
    )
    assert "with the upstream engine" in done.stdout.splitlines()[0]
    assert any(data.startswith(bytes.fromhex("15a1db0d1eaba15c")) for data in crashes(tmp_path))
    assert any(data[8:].startswith(b"open sesame") for data in crashes(tmp_path))
    assert json.loads(kafl("status", "-w", "work", "--json").stdout)["execs"] >= 600


def test_kafl_keeps_its_own_redqueen_and_flags(kafl, kafl_fuzzer, own_guest, seeds, tmp_path):
    kernel = own_guest("events", self_tracing=False)
    flags = ("--redqueen", "--redqueen-hammer", "-D", "--abort-exec", 5000)
    kafl(*UPSTREAM, "--kernel", kernel, *seeds, *flags)
    assert any(data.startswith(bytes.fromhex("15a1db0d1eaba15c")) for data in crashes(tmp_path))


def test_an_abort_is_the_last_line_and_a_failure(kafl, kafl_fuzzer, own_guest):
    flags = ("--horus", "--kernel", own_guest("events"), "--bitmap-size", 1 << 20)
    assert "lower --bitmap-size" in kafl(*UPSTREAM, *flags, status=1).stderr.splitlines()[-1]


def test_purge_spares_a_folder_of_other_files(kafl, kafl_fuzzer, guest, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/thesis").write_text("mine")
    kafl(*UPSTREAM, "--purge", "--kernel", guest("gates"), status=1)
    assert (tmp_path / "work/thesis").read_text() == "mine"


def test_bench_times_kafls_own_code(kafl, kafl_fuzzer):
    words = ("bench", "redqueen", "--engine", "upstream", "--example", "comparisons-100", "--json")
    rows = json.loads(kafl(*words, timeout=900).stdout)["rows"]
    assert {"retrieval", "stage"} <= {row["measure"] for row in rows}
    assert all(row["records"] >= 100 and row["rounds"] == 20 for row in rows)


def test_purge_and_resume_lose_nothing(kafl, kafl_fuzzer, guest, tmp_path):
    def files(pattern):
        return {file: file.read_bytes() for file in (tmp_path / "work").glob(pattern)}

    target = ("--horus", "--kernel", guest("gates"))
    kafl("fuzz", *target, "-w", "work", "--abort-exec", 20_000)
    (tmp_path / "work/horus_my_harness.c").write_text("mine")
    before = files("corpus/*/*")
    purge = (*UPSTREAM, *target, "--purge", "--seed-dir", "work/corpus", "--abort-exec", 300)
    assert "not purged" in kafl(*purge, "--qemu-extra=-bogus", status=1).stderr
    assert files("corpus/*/*") == before

    kafl(*purge)
    assert not (tmp_path / "work/horus.journal").exists() and crashes(tmp_path)
    before = files("corpus/*/*")
    # kAFL holds its limit against this file's count, too.
    (tmp_path / "work/worker_stats_0").unlink()
    kafl(*UPSTREAM, *target, "--resume", "--abort-exec", 300)
    assert before.items() < files("corpus/*/*").items()

    kafl("fuzz", *target, "-w", "work", "--purge", "--abort-exec", 1)
    assert not files("snapshot/*") and not files("aux_buffer_*")
    assert (tmp_path / "work/horus_my_harness.c").read_text() == "mine"


def test_kafls_config_files_keep_their_variables(kafl, kafl_fuzzer, guest, tmp_path, monkeypatch):
    monkeypatch.setenv("KERNEL", str(guest("tiny")))
    (tmp_path / "kafl.yaml").write_text("qemu_kernel: $KERNEL\n")
    assert str(guest("tiny")) in kafl(*UPSTREAM, "--abort-exec", 10).stdout
