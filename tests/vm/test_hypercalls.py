import re
import struct

import pytest

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.vm.backends.portable import PORTABLE
from kafl_fuzzer_horus.vm.coverage import edge_ids
from kafl_fuzzer_horus.vm.files import Snapshot
from kafl_fuzzer_horus.vm.guest_memory import RegionKind
from kafl_fuzzer_horus.vm.machine import Result
from kafl_fuzzer_horus.vm.output import Listener
from kafl_fuzzer_horus.vm.sharedir import shared_files
from redqueen import Log

GATE = struct.pack("<I", 0x600DF00D)


class Recorder(Listener):
    text = b""

    def printed(self, stream, text):
        self.text += text


def printed(vm, data):
    assert vm.run(data) is Result.SUCCESS
    return [int(line, 16) for line in vm.output.text().split()]


def check_input_and_operands(vm):
    data = b"ABCD" + bytes(100_000) + b"the tail"
    assert vm.run(data, traced=True) is Result.SUCCESS
    assert vm.output.text() == b"the tail"
    operands = [(each.left, each.right) for each in Log(vm.transport.comparisons().records)]
    assert (0x44434241, 0x600DF00D) in operands
    assert vm.run(GATE + b"the tail") is Result.CRASH


@pytest.mark.parametrize("horus", [True, False], ids=["horus", "nyx"])
@pytest.mark.parametrize("mode", ["off", "32", "pae", "4", "5"])
def test_each_paging_mode_with_scattered_and_straddling_memory(boot, mode, horus):
    check_input_and_operands(boot("paging", "-m32", harness=mode, horus=horus, machine="microvm"))


@pytest.mark.parametrize("flags", [["-DPORT"], ["-DUSER"], ["-DPORT", "-DUSER"]], ids="".join)
def test_both_call_forms_from_both_rings(boot, flags):
    check_input_and_operands(boot("paging", "-m32", *flags, harness="pae"))


@pytest.mark.parametrize("machine", ["pc", "q35", "microvm"])
def test_buffers_above_4_gib_in_a_6_gib_guest(boot, machine):
    vm = boot("paging", "-m32", "-DHIGH", harness="4", memory_mb=6144, machine=machine)
    check_input_and_operands(vm)
    assert all(area.physical >> 32 for each in vm.transport.memory.chunks for area in each.areas)


def test_guest_memory_by_physical_address(boot):
    vm = boot("paging", "-m32", harness="4")
    memory = vm.transport.memory
    payload = memory.chunk(RegionKind.PAYLOAD)
    assert (payload.address, payload.length) == (0x40000000, 128 << 10)
    assert list(payload.areas) == [(0x2000000 + 3 * (64 - pair) * 4096, 8192) for pair in range(16)]

    vm.run(bytes(8188) + b"the tail")
    second = memory.view(payload.areas[1].physical, 8)
    assert second == b"the tail"
    second[:3] = b"its"
    assert memory.chunk_view(payload)[8192:8200] == b"its tail"
    with pytest.raises(HorusError, match="not in a registered region"):
        memory.view(payload.areas[1].physical + 8191, 2)


def test_submitted_handlers_are_replaced(boot):
    vm = boot("calls", horus=False)
    assert (vm.run(b"p"), vm.output.text()) == (Result.CRASH, b"")
    assert (vm.run(b"k"), vm.output.text()) == (Result.SANITIZER, b"")


def test_user_panic_and_starvation(boot):
    vm = boot("calls", horus=False)
    assert (vm.run(b"u"), vm.message) == (Result.CRASH, b"signal 11 at 0x1234")
    assert vm.run(b"s") is Result.STARVED


def test_an_init_call_after_the_snapshot_aborts(boot):
    with pytest.raises(HorusError, match="GET_HOST_CONFIG after the snapshot"):
        boot("calls", horus=False).run(b"i")


def test_a_batch_takes_no_input_that_is_too_large(boot):
    with pytest.raises(HorusError, match="over the limit of 4092"):
        boot("tiny", payload_size=4096).batch.fill(iter([bytes(4093)]))


def test_only_the_submitted_address_space_is_traced(boot):
    vm = boot("calls", horus=False)

    def edges(data):
        vm.run(data)
        return vm.coverage.edges()

    assert edges(b"c\x02") != edges(b"c\x40")
    assert edges(b"o\x02") == edges(b"o\x40")


def test_the_guest_learns_the_configured_ranges(boot):
    recorder = Recorder()
    ranges = [None, None, (0x1000, 0x3000)]
    boot("calls", horus=False, harness="ranges", ip_ranges=ranges, vm={"listener": recorder})
    assert [int(line, 16) for line in recorder.text.split()] == [0x1000, 0x2000]


@pytest.mark.parametrize(
    ("reload", "expected"), [(1, [1] * 6), (0, [1, 2, 3, 4, 5, 6]), (3, [1, 2, 3, 1, 2, 3])]
)
def test_reload_and_persistent_pages(boot, reload, expected):
    vm = boot("calls", horus=False, reload=reload)
    counts = [divmod(printed(vm, b"n")[0], 256) for _ in expected]
    assert counts == list(enumerate(expected, 1))


def test_an_incremental_snapshot_lasts_until_it_is_discarded(boot):
    vm = boot("calls", horus=False)
    assert printed(vm, b"t") == [0x7441]
    assert [printed(vm, b"n"), printed(vm, b"p")] == [[0x6E41], [0x7041]]
    aux = vm.files.aux.pointer("NyxAux")
    aux.discard_tmp_snapshot = aux.changed = 1
    assert printed(vm, b"n") == [0x101]


def test_files_stay_inside_their_folders(boot, tmp_path):
    share, work = tmp_path / "share", tmp_path / "deep/work"
    for folder in (share / "folder", work / "dump"):
        folder.mkdir(parents=True)
    content = bytes(range(250)) * 20
    (share / "folder/file").write_bytes(content)
    (tmp_path / "secret").write_text("secret")
    recorder = Recorder()

    options = {"workdir": work, "listener": recorder}
    boot("calls", horus=False, harness="files", sharedir=share, vm=options)

    assert [int(line, 16) for line in recorder.text.split()] == [4096, 904, 0, *[2**64 - 1] * 2]
    dumped = {file.name[:4]: file.read_bytes() for file in (work / "dump").iterdir()}
    assert dumped == {"copy": content, "bulk": content, "next": content, "esca": b"x", "tmp.": b"x"}
    assert [path.name for path in work.parent.iterdir()] == ["work"]


def test_links_in_the_sharedir_lead_to_what_they_name_and_no_further(boot, tmp_path):
    share, work, built = (tmp_path / name for name in ("share", "work", "project/built"))
    for folder in (share, work / "dump", built):
        folder.mkdir(parents=True)
    (built / "file").write_text("linked")
    (built.parent / "secret").write_text("secret")
    links = {"file": built / "file", "folder": "../project/built", "broken": "gone", "loop": "."}
    for name, target in links.items():
        (share / name).symlink_to(target)

    vm = boot("calls", horus=False, harness="links", sharedir=share, vm={"workdir": work})

    assert (work / "dump/copy").read_text() == "linked" * 2
    refusals = re.findall(rb'cannot read "(.*)" from the sharedir: (.*)', vm.take_warnings())
    assert refusals == [
        (b"folder/../secret", b"No such file or directory"),
        (b"broken", b"it is a link to a file that does not exist"),
        (rb"\033absent", b"No such file or directory"),
    ]
    assert list(map(str, shared_files(share))) == ["file", "folder/file"]


def test_a_failed_boot_names_the_file_that_the_guest_missed(boot):
    with pytest.raises(HorusError, match="no such file") as failure:
        boot("calls", horus=False, harness="misses")
    assert '"absent" from the sharedir: there is none' in failure.value.__notes__[-1]


def test_an_agents_larger_bitmap_grows_the_hosts(boot):
    snapshot = Snapshot(PORTABLE)
    for _ in ("boots", "loads"):
        vm = boot("own_bitmap", horus=False, vm={"snapshot": snapshot})
        for index in (200_000, 7):
            vm.run(struct.pack("<I", index))
            assert edge_ids(vm.coverage.edges()) == [index]


def test_an_agents_bitmap_has_a_limit(boot):
    with pytest.raises(HorusError, match="16777217 bytes; the limit is 16777216"):
        boot("own_bitmap", horus=False, harness="huge")


def test_the_hosts_ranges_replace_the_guests(boot):
    def edges(ranges):
        vm = boot("gates", trace_ranges=ranges)
        vm.run(bytes(64))
        return vm.coverage.edges()

    pieces = [(start, start + 4096) for start in range(0, 16 << 20, 4096)]
    assert edges(pieces) == edges([]) != edges([(1 << 40, 1 << 41)]) == b""
