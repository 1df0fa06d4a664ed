import re
import shutil
import subprocess

import pytest
from kernel.campaigns import HARNESSES, PLANTED

from kafl_fuzzer_horus.build import kernel, linux_source

pytestmark = pytest.mark.xdist_group("sources")

HARNESS = PLANTED / "reports.c"
TOUCHED = [
    "arch/x86/kernel/vmlinux.lds",
    "init/main.o",
    "kernel/horus/",
    "kernel/locking/lockdep.o",
    "kernel/panic.o",
    "kernel/printk/printk.o",
    "kernel/rcu/tiny.o",
    "kernel/sched/core.o",
    "kernel/sys.o",
    "kernel/time/hrtimer.o",
    "kernel/time/timer.o",
    "lib/debug_locks.o",
    "lib/dump_stack.o",
    "lib/once.o",
    "lib/ratelimit.o",
    "lib/stackdepot.o",
    "lib/ubsan.o",
    "mm/kasan/common.o",
    "mm/kasan/report.o",
]


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def source(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("linux")
    linux_source.unpack(linux_source.debian_tarball(request.param), folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def tree(kafl, source):
    yield source
    kafl("install-agent", source, "--uninstall")


def listing(tree):
    """Each path, with the size and modification time of files."""
    command = ["find", tree, "-type", "f", "-printf", r"%P\t%s %T@\n", "-o", "-printf", r"%P\t\n"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return dict(line.split("\t") for line in lines.splitlines())


def test_dry_run_then_install_twice_then_uninstall(kafl, tree):
    original = listing(tree)
    diff = kafl("install-agent", tree, "--harness", HARNESS, "--dry-run").stdout.splitlines()
    assert listing(tree) == original
    assert not [line for line in diff if line.startswith("-") and not line.startswith("--- ")]
    hooked = {line.removeprefix("--- a/") for line in diff if line.startswith("--- a/")}
    contents = {path: (tree / path).read_bytes() for path in hooked}

    kafl("install-agent", tree, "--harness", HARNESS)
    installed = listing(tree)
    assert "kernel/horus/harnesses/reports.c" in installed
    assert "files changed: 0" in kafl("install-agent", tree).stdout
    assert listing(tree) == installed

    kafl("install-agent", tree, "--uninstall")
    restored = listing(tree)
    assert restored.keys() == original.keys()
    assert {path for path in original if restored[path] != original[path]} == hooked
    assert {path: (tree / path).read_bytes() for path in hooked} == contents


def test_touched_files_compile_without_warnings(kafl, tree, tmp_path):
    kafl("install-agent", tree, *(f"--harness={file}" for file in HARNESSES))
    kernel.configure(tree, tmp_path, enable=["PROVE_LOCKING", "UBSAN", "MODULES", "WERROR"])
    kernel.make("Compiling", tree, f"O={tmp_path}", *TOUCHED)
    assert b"horus_on_bad_access" in (tmp_path / "mm/kasan/report.o").read_bytes()
    assert b"__horus_harnesses_start" in (tmp_path / TOUCHED[0]).read_bytes()


def unchecked_functions(file):
    """Those of planted/builtins.c that reach neither KASAN nor a function that it checks."""
    code = subprocess.check_output(["objdump", "-dr", file], text=True)
    bodies = dict(re.findall(r"<(planted_\w+)>:\n(.*?)(?:\n\n|\Z)", code, re.DOTALL))
    assert len(bodies) > 60
    return [
        name
        for name, body in bodies.items()
        if not re.search(r"R_X86_64_PLT32\s+(__asan_|mem|bcmp|str|planted_)", body)
    ]


def test_string_functions_stay_checked_in_other_builds(kafl, tree, tmp_path):
    """With FORTIFY_SOURCE, as a module, and in a distribution's kind of configuration."""
    kafl("install-agent", tree, "--harness", PLANTED / "builtins.c")
    options = ["FORTIFY_SOURCE", "MODULES", "SMP", "AMD_MEM_ENCRYPT", "ACPI", "EFI", "EFI_STUB"]
    kernel.configure(tree, tmp_path, enable=[*options, "WERROR"])
    folder = "kernel/horus/harnesses"
    harness = f"{folder}/builtins.o"
    kernel.make("Compiling", tree, f"O={tmp_path}", harness, "kernel/rcu/tree.o", "lib/string.o")
    assert unchecked_functions(tmp_path / harness) == []
    assert b"__asan_report_load1" in (tmp_path / "lib/string.o").read_bytes()

    module = tmp_path / "module"
    module.mkdir()
    shutil.copy(PLANTED / "builtins.c", module)
    (module / "Kbuild").write_text("obj-m += builtins.o\n")
    kernel.make("Compiling", tree, f"O={tmp_path}", f"M={module}", "builtins.o")
    assert unchecked_functions(module / "builtins.o") == []


def test_unmatched_hook_is_named_and_nothing_is_written(kafl_error, tree):
    file = tree / "lib/ubsan.c"
    content = file.read_bytes()
    file.write_bytes(content.replace(b"was_reported", b"renamed"))
    before = listing(tree)
    error = kafl_error("install-agent", tree)
    after = listing(tree)
    file.write_bytes(content)
    assert "lib/ubsan.c" in error and "was_reported()" in error
    assert after == before


def test_enable_turns_on_what_options_depend_on(kafl, tree, tmp_path, capsys):
    kafl("install-agent", tree)
    kernel.configure(tree, tmp_path, enable=["EXT4_FS", "NF_TABLES", "USB_HID"])
    config = (tmp_path / ".config").read_text().splitlines()
    assert {f"CONFIG_{name}=y" for name in ("EXT4_FS", "NF_TABLES", "USB_HID")} <= set(config)
    assert "Turned on for NF_TABLES: NET INET NETFILTER\n" in capsys.readouterr().err


def test_options_that_the_kernel_refuses(kafl_error, tree, tmp_path):
    flags = ["--build", "--build-dir", tmp_path, "--enable", "KCSAN", "--enable", "EXT4FS"]
    error = kafl_error("install-agent", tree, *flags)
    assert "CONFIG_KCSAN=y did not take effect: it needs !KASAN" in error
    assert "no such option; like it: EXT4_FS" in error


@pytest.mark.parametrize("action", ["--build", "--module"])
@pytest.mark.parametrize("name", ["my build", "a;b", "$HOME"])
def test_a_path_that_kbuild_would_split_is_refused(kafl_error, tmp_path, action, name):
    assert "use another folder" in kafl_error("install-agent", ".", action, "--build-dir", name)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "is not a Linux source tree"),
        (["--uninstall"], "is not a Linux source tree"),
        (["--module"], "has no Module.symvers"),
        (["--enable", "NET"], "need --build"),
        (["--build", "--config", "absent"], "absent is not a file"),
    ],
)
def test_bad_arguments(kafl_error, tmp_path, flags, message):
    assert message in kafl_error("install-agent", tmp_path, *flags)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("version", "flags", "message"),
    [
        ((5, 10), [], "needs 5.15 or later"),
        ((6, 1), ["--harness", "absent.c"], "absent.c is not a file"),
        ((6, 1), ["--harness", __file__], "then .c"),
        ((6, 1), ["--harness", HARNESS] * 2, "two harnesses are called reports.c"),
    ],
)
def test_bad_tree_or_harness(kafl_error, tmp_path, version, flags, message):
    (tmp_path / "Makefile").write_text("VERSION = {}\nPATCHLEVEL = {}\n".format(*version))
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/panic.c").touch()
    assert message in kafl_error("install-agent", tmp_path, *flags)
