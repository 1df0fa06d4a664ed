import subprocess

import pytest

from kafl_fuzzer_horus.build.initramfs import pack
from kafl_fuzzer_horus.build.toolchain import GUEST_GCC
from kafl_fuzzer_horus.errors import HorusError


def compiled(file, source, *flags):
    subprocess.run([GUEST_GCC, *flags, "-xc", "-", "-o", file], input=source.encode(), check=True)
    return file


def module(folder, name, depends=""):
    info = f"name={name}\\0depends={depends}"
    source = f'__attribute__((section(".modinfo"))) char info[] = "{info}";'
    return compiled(folder / f"{name}.ko", source, "-c")


def cpio(archive, *arguments):
    command = ["cpio", "-i", "--quiet", *arguments]
    return subprocess.run(command, input=archive, capture_output=True, check=True).stdout


def test_cpio_reads_the_program_back(tmp_path):
    program = compiled(tmp_path / "program", "int main(void) {}", "-static")
    assert cpio(pack(program), "--to-stdout", "horus/program") == program.read_bytes()


@pytest.mark.parametrize("compressor", ["gzip", "xz", "zstd"])
def test_modules_follow_what_they_need_however_they_are_compressed(tmp_path, compressor):
    squeezed = tmp_path / "base"
    squeezed.write_bytes(subprocess.check_output([compressor, "-c", module(tmp_path, "the_base")]))
    names = cpio(pack(None, [module(tmp_path, "top", "the-base"), squeezed]), "-t").split()
    assert [name for name in names if b"modules/" in name] == [
        b"horus/modules/0000-the_base",
        b"horus/modules/0001-top",
    ]


def test_missing_dependency(tmp_path):
    with pytest.raises(HorusError, match="top needs base"):
        pack(None, [module(tmp_path, "top", "base")])


def test_dynamic_program(tmp_path):
    with pytest.raises(HorusError, match="link it with -static"):
        pack(compiled(tmp_path / "program", "int main(void) {}"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("script", b"#!/bin/sh\n", "neither a program nor"),
        ("cut", b"\x7fELF\x02\x01\x01", "neither a program nor"),
        ("typo.c", b"int main(void) { return typo; }", "typo.* undeclared"),
        ("absent", None, "cannot read"),
    ],
)
def test_bad_program(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(HorusError, match=message):
        pack(tmp_path / name)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b"", "not a kernel module"),
        (b"\x1f\x8b\x08\0", "cannot read"),
        (b"\xfd7zXZ\0", "cannot read"),
        (b"\x28\xb5\x2f\xfd", "cannot read"),
    ],
)
def test_bad_module(tmp_path, start, message):
    (tmp_path / "a.ko").write_bytes(start + b"just some text, and long enough to hold a header")
    with pytest.raises(HorusError, match=message):
        pack(None, [tmp_path / "a.ko"])
