"""Flags, kAFL's config files and variables, dictionaries, and the parsers behind them."""

import contextlib

import pytest
import yaml
from campaign.watching import last_line, status
from hypothesis import given
from hypothesis import strategies as st

from kafl_fuzzer_horus.campaign.dictionary import read_dictionary
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.target import values
from kafl_fuzzer_horus.text import printable

PROJECT = """\
# An existing kAFL project
workdir: '@format {env[PROJECT]}/work'
qemu_kernel: $KERNEL
qemu_path: $QEMU_ROOT/x86_64-softmmu/qemu-system-x86_64
ptdump_path: $LIBXDC_ROOT/build/ptdump_static
radamsa_path: '@format {env[RADAMSA_ROOT]}/bin/radamsa'
qemu_memory: 64
qemu_append: ~
qemu_base: -enable-kvm -machine kAFL64-v1 -cpu kAFL64-Hypervisor-v1,+vmx -no-reboot -net none -display none
ip0: 100000-0x200000
redqueen: True
radamsa: false
log_hprintf: yes
timeout_soft: 1e-2
abort_exec: 300
"""  # noqa: E501


@pytest.fixture
def project(tmp_path, guest, monkeypatch):
    monkeypatch.setenv("PROJECT", str(tmp_path))
    monkeypatch.setenv("KERNEL", str(guest("tiny")))
    monkeypatch.delenv("QEMU_ROOT", raising=False)
    return tmp_path / "kafl.yaml"


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_an_existing_project_runs_unchanged(kafl, project, work, encoding, newline):
    project.write_text(PROJECT, encoding=encoding, newline=newline)
    assert "plain Nyx, Redqueen on" in kafl("fuzz").stdout
    kept = yaml.safe_load((work / "config.yaml").read_text())
    assert (kept["qemu_memory"], kept["ip0"]) == (64, "100000-200000")
    # kAFL's GUI reads this file, takes times as floats, and wants each path in it to exist.
    assert (kept["timeout_soft"], kept["timeout_hard"]) == (0.01, 4.0)
    assert not kept.keys() & {"qemu_path", "ptdump_path", "radamsa_path"}
    assert "300 execs" in kafl("status").stdout


def test_what_horus_has_no_use_for_is_only_remarked_on(kafl, project):
    project.write_text(PROJECT + "owner: [me]\niterations: 5\nafl_dump_mode: false\n")
    remarks = kafl("fuzz", "--radamsa", "--ptdump-path", "absent").stderr.splitlines()
    assert len(remarks) == 2
    assert "kafl.yaml: there is no setting 'owner', so it is ignored" in remarks[0]
    assert "--radamsa is ignored" in remarks[1]


def test_a_qemu_root_that_is_set_is_followed(kafl, project, monkeypatch, tmp_path):
    project.write_text(PROJECT)
    monkeypatch.setenv("QEMU_ROOT", str(tmp_path))
    assert f"cannot run {tmp_path}/x86_64-softmmu/" in kafl("fuzz", status=1).stderr


@pytest.mark.parametrize("seconds", ["0.000001", "0.25", "255"])
def test_a_saved_time_is_read_back(kafl, project, work, seconds):
    project.write_text(PROJECT)
    kafl("fuzz", "--t-soft", seconds)
    kafl("fuzz", "--resume")
    assert yaml.safe_load((work / "config.yaml").read_text())["timeout_soft"] == float(seconds)


def test_text_that_the_locale_lacks_reaches_the_guest(kafl, project, work, monkeypatch):
    project.write_text(PROJECT + "harness: é\n", encoding="utf-8")
    for name, value in {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}.items():
        monkeypatch.setenv(name, value)
    kafl("fuzz")
    kafl("fuzz", "--resume")
    assert status(work)["execs"] == 600


def test_flags_win_over_variables_and_those_over_files(kafl, project, work, monkeypatch):
    project.write_text(PROJECT)
    monkeypatch.setenv("KAFL_ABORT_EXEC", "200")
    monkeypatch.setenv("KAFL_ROOT", "set by kAFL's installer")
    kafl("fuzz")
    assert status(work)["execs"] == 200
    (project.parent / "flags").write_text("--purge\n--abort-exec\n150\n")
    kafl("fuzz", "@flags")
    assert status(work)["execs"] == 150


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("trace: true", "--trace is not supported"),
        ("procesess: 2", "no setting 'procesess'; did you mean 'processes'?"),
        ("qemu_memroy: 64", "did you mean 'qemu_memory'?"),
        ("seeds_dir: here", "did you mean 'seed_dir'?"),
        ("processes: many", "processes: 'many' is not a whole number"),
        ("processes: [1, 2]", "processes: give one value"),
        ("purge: maybe", "neither true nor false"),
        ("dict: '@format {env[UNSET]}'", "'UNSET' is not set"),
        (r'harness: "a\0"', "NUL"),
        ("a: [", "is not YAML"),
        ("just words", "key: value"),
    ],
)
def test_a_bad_setting_is_named_with_its_file(kafl, project, line, cause):
    project.write_text(line)
    message = last_line(kafl("fuzz", status=1))
    assert "kafl.yaml" in message and cause in message


def test_the_default_work_directory_is_on_disk(kafl, guest, tmp_path):
    kafl("fuzz", "--kernel", guest("tiny"), "--abort-exec", 200)
    assert status(tmp_path / "state/kafl-horus/workdir")["execs"] == 200


@given(
    tokens=st.lists(st.binary(min_size=1), unique=True),
    name=st.sampled_from(["", "word=", "a@1 = "]),
    newline=st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_dictionary_gives_its_tokens_back(tmp_path_factory, tokens, name, newline, encoding):
    def escaped(token):
        return "".join(
            chr(b) if 32 <= b < 127 and b not in b'\\"' else f"\\x{b:02X}" for b in token
        )

    file = tmp_path_factory.getbasetemp() / "dictionary"
    lines = ["# tokens", *(f'{name}"{escaped(token)}"' for token in tokens)]
    file.write_bytes(newline.join(lines).encode(encoding))
    assert read_dictionary(file) == tokens


@pytest.mark.parametrize("line", ["word", 'a="open', "a=\u201cword\u201d", r'a="\q"'])
def test_a_bad_dictionary_line_is_named(tmp_path, line):
    (tmp_path / "tokens").write_text(f'good="1"\n{line}\n')
    with pytest.raises(HorusError, match="line 2"):
        read_dictionary(tmp_path / "tokens")


@pytest.mark.parametrize(("text", "seconds"), [("2", 7200), (".5", 1800), ("30s", 30), ("5m", 300)])
def test_a_bare_time_is_hours(text, seconds):
    assert values.duration("h")(text) == seconds


@given(st.text("0123456789abcdefxkmgsh-+._ ", max_size=12) | st.text())
def test_a_flag_takes_a_value_in_its_bounds_or_refuses(text):
    parsers = [values.duration("s", high=99, low=1), values.size(1, 99), values.integer(1, 99)]
    for parse in parsers:
        with contextlib.suppress(values.BadValue):
            assert 1 <= parse(text) <= 99
    with contextlib.suppress(values.BadValue):
        start, end = values.address_range(text)
        assert 0 <= start < end < 2**64


@given(st.binary() | st.text())
def test_guest_text_stays_text(text):
    assert all(each.isprintable() or each in "\t\n" for each in printable(text))
