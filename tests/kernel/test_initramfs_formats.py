"""Initramfs files as distributions and scripts make them, on the example kernel."""

import bz2
import gzip
import io
import lzma
import random
import subprocess
import tarfile

import pytest

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.examples.catalogue import prepare
from kafl_fuzzer_horus.vm.config import VmConfig
from kafl_fuzzer_horus.vm.machine import Result, Vm

MIB = 1 << 20


def piped(*command):
    return lambda data: subprocess.check_output(command, input=data)


COMPRESSORS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE, preset=0),
    "xz": lambda data: lzma.compress(data, check=lzma.CHECK_CRC32, preset=0),
    "lz4": piped("lz4", "-l"),
    "zstd": piped("zstd"),
}


@pytest.fixture(scope="module")
def example():
    return prepare("netlink")


@pytest.fixture
def archive(example):
    return example.initrd.read_bytes()


@pytest.fixture
def cpio(tmp_path_factory):
    def pack(**files):
        folder = tmp_path_factory.mktemp("root")
        for name, content in files.items():
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o755)
        names = "\n".join(files).encode()
        return subprocess.check_output(["cpio", "-o", "-Hnewc", "--quiet"], input=names, cwd=folder)

    return pack


@pytest.fixture
def boot(qemu, example, tmp_path):
    def run(content, memory_mb=128, **config):
        (initrd := tmp_path / "initrd").write_bytes(content)
        config |= {"machine": "microvm", "memory_mb": memory_mb}
        with Vm(VmConfig(qemu, example.kernel, initrd, **config)) as vm:
            assert vm.run(bytes(32)) is Result.SUCCESS and vm.coverage.edges()

    return run


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_a_compressed_archive_behind_a_plain_one_boots(boot, cpio, archive, compression):
    """Distributions put the CPU's microcode first."""
    boot(cpio(microcode=b"none") + COMPRESSORS[compression](archive))


def test_a_gzip_archive_with_a_script_as_its_init_boots(boot, cpio, archive):
    script = cpio(script=b"#!/init\n")
    boot(gzip.compress(archive + script), append="nokaslr panic=-1 rdinit=/script")


def tarball():
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as tar:
        tar.addfile(tarfile.TarInfo("init"))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda archive: b"", "is not an initramfs"),
        (lambda archive: b"#!/bin/sh\n", "is not an initramfs"),
        (lambda archive: tarball(), "is not an initramfs"),
        (lambda archive: gzip.compress(archive)[:20], "is damaged"),
        (lambda archive: lzma.compress(archive, preset=0), "xz --check=crc32"),
        (piped("lz4"), "lz4 -l"),
        (lambda archive: gzip.compress(archive)[:-50_000], "the kernel cannot unpack"),
        (lambda archive: piped("zstd")(b"no archive" * 100), "the kernel cannot unpack"),
    ],
)
def test_a_file_that_linux_cannot_unpack_is_an_error(boot, archive, spoil, cause):
    with pytest.raises(HorusError, match=cause):
        boot(spoil(archive))


def test_a_harness_in_the_kernel_does_not_hide_a_bad_initrd(kafl_error, example):
    target = ["--kernel", example.kernel, "--harness", "planted", "--initrd", __file__]
    assert "is not an initramfs" in kafl_error("fuzz", "--horus", *target, "-w", "work")


@pytest.mark.parametrize("filling", [bytes, random.Random(1).randbytes], ids=["unpacked", "packed"])
def test_an_archive_too_large_for_the_guest_names_memory(
    kafl_error, example, cpio, archive, tmp_path, filling
):
    (tmp_path / "large").write_bytes(archive + piped("lz4", "-l")(cpio(data=filling(80 * MIB))))
    target = ["--kernel", example.kernel, "--initrd", "large", "--machine", "microvm", "-m", 96]
    line = kafl_error("fuzz", "--horus", *target, "-w", "work")
    assert "96 MiB of memory are too little" in line and line.endswith("raise --memory")
