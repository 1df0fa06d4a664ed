import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kafl_fuzzer_horus.build.toolchain import GUEST_GCC
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.reports.frames import Frame, parse_frame
from kafl_fuzzer_horus.reports.report import parse_report
from kafl_fuzzer_horus.symbols.elf import Symbols, find_elf
from kafl_fuzzer_horus.target.guest_code import GuestCode
from kafl_fuzzer_horus.triage.stack import symbolise
from kafl_fuzzer_horus.vm.config import VmConfig

WARNING = """\
[    1.500000] WARNING: CPU: 0 PID: 1 at drivers/tlv.c:9 parse.cold+0x10/0x20 [tlv]
[    1.500000] RIP: 0010:parse.cold+0x10/0x20 [tlv]
[    1.500000] Call Trace:
[    1.500000]  <TASK>
[    1.500000]  ? __warn+0x7d/0xc0
[    1.500000]  tlv_write+0x2a/0x80 [tlv 5f0c1e]
[    1.500000]  vfs_write+0xc4/0x3e0
[    1.500000] RIP: 0033:0x401000
[    1.500000]  </TASK>
[    1.500000]  later_report+0x1/0x2
"""
KASAN = """\
BUG: KASAN: use-after-free in parse+0x10/0x20
Call Trace:
 kasan_report+0x1/0x90
 parse.part.0+0x10/0x20
 caller+0x8/0x30

Allocated by task 1:
 kmalloc+0x1/0x90
"""
MODULE = """\
static inline int twice(volatile int *p) {
    return *p * 2;
}
int entry(volatile int *p) {
    for (int i = 0; i < p[1]; i++)
        p[i] ^= p[i + 3] > 7 ? p[2] : i;
    return twice(p + 9) + 1;
}
"""


def stack(log):
    return list(parse_report("crash", b"", log.encode(errors="replace")).frames)


def test_stack_leaves_out_guesses_and_later_reports():
    assert stack(WARNING) == [
        Frame("parse.cold", 0x10, 0x20, "tlv", is_return=False),
        Frame("tlv_write", 0x2A, 0x80, "tlv", is_return=True),
        Frame("vfs_write", 0xC4, 0x3E0, None, is_return=True),
    ]


def test_stack_starts_at_the_function_in_the_title():
    frames = stack(KASAN)
    assert [frame.function for frame in frames] == ["parse.part.0", "caller"]


@given(st.integers(0, len(WARNING)), st.text(max_size=30))
def test_cut_and_garbled_logs_give_the_frames_that_are_whole(length, garbage):
    whole = stack(WARNING)
    lines_kept = WARNING[:length].rpartition("\n")[0]
    frames = stack(lines_kept)
    assert frames == whole[: len(frames)]
    assert stack(f"{lines_kept}\n{garbage}")[: len(frames)] == frames


NAMES = st.from_regex(r"[a-z_]{1,9}", fullmatch=True)
NUMBERS = st.integers(0, 2**64 - 1)


@given(st.builds(Frame, NAMES, NUMBERS, NUMBERS, st.none() | NAMES, st.just(True)))
def test_printed_frames_parse(frame):
    assert parse_frame(f"[ 12.5][ T1]  {frame}") == frame


@pytest.fixture
def module(tmp_path):
    (tmp_path / "my-driver.c").write_text(MODULE)
    command = [GUEST_GCC, "-O1", "-g", "-c", "my-driver.c", "-o", "my-driver.ko"]
    subprocess.run(command, cwd=tmp_path, check=True)
    return Symbols(tmp_path / "my-driver.ko")


def guest_code(folder):
    return GuestCode(VmConfig(Path("qemu")), None, [folder])


def test_module_frames_get_lines_unless_the_build_differs(module, tmp_path):
    (entry,) = module.functions
    load = next(each for each in module.decode(0, entry.size, 64) if "0x24]" in each.operands)
    frames = [f" entry+{load.end:#x}/{size:#x} [my_driver]" for size in (entry.size, 0x900)]
    source = tmp_path / "my-driver.c"
    assert symbolise(guest_code(tmp_path), "\n".join(frames)).splitlines() == [
        f" twice {source}:2 [inline]",
        f"{frames[0]} {source}:7",
        frames[1],
    ]


def test_a_modules_last_function_reaches_to_the_end_of_its_page(module, tmp_path):
    assert "my-driver.c:" in symbolise(guest_code(tmp_path), " entry+0x8/0x1000 [my_driver]")


def test_module_is_placed_by_the_instructions_that_ran(module, tmp_path):
    base = 0xFFFF_FFFF_C012_3000
    executed = {base + each.address for each in module.decode(0, module.functions[0].size, 64)}
    (placed,) = guest_code(tmp_path).place_modules(executed)
    assert placed.name(base + 1) == "entry+0x1"
    assert guest_code(tmp_path).place_modules({address + 1 for address in executed}) == []


def test_symbols_are_found_in_the_build_tree(tmp_path):
    image = tmp_path / "arch/x86/boot/bzImage"
    image.parent.mkdir(parents=True)
    image.write_bytes(b"MZ")
    assert find_elf(image) is None
    (tmp_path / "vmlinux").write_bytes(b"\x7fELF")
    assert find_elf(image) == tmp_path / "vmlinux"


def test_damaged_elf_files_give_an_error_or_symbols(module, tmp_path):
    whole = module.file.read_bytes()

    @given(st.integers(0, len(whole) - 1), st.integers(0, 255), st.booleans())
    def check(position, byte, cut):
        file = tmp_path / "damaged"
        file.unlink(missing_ok=True)
        file.write_bytes(whole[:position] + bytes([byte]) + whole[position + 1 :] * (not cut))
        try:
            assert len(Symbols(file).functions) <= 2
        except HorusError as error:
            assert "not a usable ELF file" in str(error)

    check()
