"""System management mode, in a bare guest and in OVMF."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from vm.repeating import contents, only_outcome, two_workers

from kafl_fuzzer_horus.build import SOURCES, debian
from kafl_fuzzer_horus.build.cache import cached_build
from kafl_fuzzer_horus.build.toolchain import CROSS_PREFIX, GUEST_GCC
from kafl_fuzzer_horus.vm.machine import Result

GUESTS = Path(__file__).parent.parent / "guests"


@pytest.mark.parametrize("harness", ["outside", "inside"])
def test_smram_its_lock_and_the_cpu_restore(boot, harness):
    workers = two_workers(boot, "smm", machine="q35", harness=harness)
    for vm in workers:
        vm.timeout = 0.001
        results = [vm.run(command) for command in (b"c", b"h", b"m", b"l", b"p")]
        assert results == [Result.CRASH, Result.TIMEOUT, *[Result.SUCCESS] * 3]
        assert vm.output.text().startswith(b"SMRAM\n")
    calls = b"%016x\n%016x\n" % (1, 2)
    assert only_outcome(workers, b".", between=[b"c", b"h", b"m", b"l"]) == (Result.SUCCESS, calls)


@pytest.fixture(scope="module")
def application(tmp_path_factory):
    folder = tmp_path_factory.mktemp("uefi")
    flags = "-O2 -Wall -Wextra -Werror -ffreestanding -fpie -fno-stack-protector -mno-red-zone"
    flags += " -fno-ident -fno-asynchronous-unwind-tables -fcf-protection=none"
    flags += " -fno-tree-loop-distribute-patterns"
    agent = SOURCES / "agent"
    sources = [f"-I{agent}", f"-I{agent}/bare", GUESTS / "uefi.c", agent / "bare/string.c"]
    subprocess.run([GUEST_GCC, *flags.split(), "-c", *sources], cwd=folder, check=True)
    link = "-m i386pep --subsystem 10 -e efi_main -s uefi.o string.o -o application.efi"
    subprocess.run([f"{CROSS_PREFIX}ld", *link.split()], cwd=folder, check=True)
    return folder / "application.efi"


def fetch_ovmf(folder):
    downloads = folder / "downloads"
    debian.unpack(debian.download_binary("ovmf", downloads), downloads)
    (downloads / "usr/share/OVMF/OVMF_CODE_4M.secboot.fd").rename(folder / "code")
    (downloads / "usr/share/OVMF/OVMF_VARS_4M.fd").rename(folder / "variables")
    shutil.rmtree(downloads)


@pytest.fixture
def files(tmp_path, application):
    """Debian's OVMF and a disk's folder, none of which may change."""
    folder = tmp_path / "files"
    shutil.copytree(cached_build("test-ovmf", [debian.RELEASE], fetch_ovmf), folder)
    (folder / "disk/EFI/BOOT").mkdir(parents=True)
    shutil.copy(application, folder / "disk/EFI/BOOT/BOOTX64.EFI")
    before = contents(folder)
    yield folder
    assert contents(folder) == before


def secure_flash(files):
    return [
        *("-machine", "smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on"),
        *("-drive", f"if=pflash,format=raw,readonly=on,file={files}/code"),
        *("-drive", f"if=pflash,format=raw,file={files}/variables"),
        *("-hda", f"fat:rw:{files}/disk"),
    ]


def test_ovmf_variables_restore(boot, files):
    workers = two_workers(boot, None, machine="q35", extra=secure_flash(files), boot_timeout=300)
    result, text = only_outcome(workers, b"run", between=[b"another value", b"UEFI"])
    old, old_flash, new, new_flash = text.split()
    assert (result, old, new) == (Result.SUCCESS, b"boot", b"run")
    assert old_flash != new_flash


def test_a_uefi_application_is_fuzzed_on_two_workers(kafl, files, tmp_path):
    extra = shlex.join(secure_flash(files.relative_to(tmp_path)))
    target = ["--machine", "q35", f"--qemu-extra={extra}"]
    kafl("fuzz", "--horus", *target, "-p", 2, "-w", "work", "--abort-exec", 1500, timeout=600)
    (crash,) = (tmp_path / "work/corpus/crash").iterdir()
    assert crash.read_bytes().startswith(b"UEFI")
