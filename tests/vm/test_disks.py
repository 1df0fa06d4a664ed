import struct
import subprocess
from pathlib import Path

import pytest
from vm.repeating import contents, only_outcome, two_workers

from kafl_fuzzer_horus.build.toolchain import CROSS_PREFIX, GUEST_GCC
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.vm.backends.portable import PORTABLE
from kafl_fuzzer_horus.vm.config import VmConfig, command_line
from kafl_fuzzer_horus.vm.files import Snapshot
from kafl_fuzzer_horus.vm.machine import Result

GUESTS = Path(__file__).parent.parent / "guests"
CONTENT = b"".join(text.ljust(512, b"\0") for text in (b"zero ", b"one", b" two ")).ljust(8 << 20)


@pytest.fixture
def disk(tmp_path):
    image = tmp_path / "disk.raw"
    image.write_bytes(CONTENT)
    yield ["-drive", f"file={image},format=raw,if=virtio"]
    assert image.read_bytes() == CONTENT


def real_mode(folder, *flags):
    binary = folder / "a guest, with a comma"
    subprocess.run([GUEST_GCC, *flags, "-c", GUESTS / "real_mode.S", "-o", binary], check=True)
    subprocess.run([f"{CROSS_PREFIX}objcopy", "-Obinary", "-j.text", binary], check=True)
    return binary


@pytest.mark.parametrize("machine", ["pc", "q35"])
def test_each_restore_undoes_the_disk_writes(boot, disk, machine):
    shared = {"snapshot": Snapshot(PORTABLE)}
    for worker in range(2):
        vm = boot("disk", machine=machine, extra=disk, vm=shared | {"worker_id": worker})
        runtimes = set()
        for number in range(50):
            assert vm.run(b"%02d" % number) is Result.SUCCESS
            assert vm.output.text() == b"zero boot two %02d" % number
            runtimes.add(vm.runtime)
        assert len(runtimes) == 1


def test_a_disk_that_the_guest_could_change_is_refused(boot, disk, tmp_path):
    with pytest.raises(HorusError, match=r"writes to .*disk\.raw would outlast a restore"):
        boot("disk", extra=["-blockdev", f"file,node-name=n,filename={tmp_path}/disk.raw"])


@pytest.mark.parametrize(
    "flags",
    [
        "--drive file={},if=virtio",
        "-drive file={},if=virtio -snapshot",
        "-drive driver=raw,file.filename={},file.locking=off,if=virtio",
    ],
)
def test_every_form_of_drive_gets_the_overlay(boot, disk, tmp_path, flags):
    vm = boot("disk", extra=flags.format(tmp_path / "disk.raw").split())
    assert only_outcome([vm], b"ok", runs=2) == (Result.SUCCESS, b"zero boot two ok")


def bootable_cd(code):
    """El Torito's boot record in sector 17, its catalogue in 18, and the code in 19."""
    record = b"\0CD001\1EL TORITO SPECIFICATION".ljust(71, b"\0") + struct.pack("<I", 18)
    catalogue = struct.pack("<B27x4sB5xHI", 1, b"\xaa\x55\x55\xaa", 0x88, 4, 19)
    return bytes(17 * 2048) + b"".join(
        part.ljust(2048, b"\0") for part in (record, catalogue, code)
    )


@pytest.mark.parametrize("flag", ["-hda", "-hdb", "-cdrom", "-pflash"])
def test_short_flags_take_relative_names(kafl, qemu, tmp_path, flag):
    code = real_mode(tmp_path, *["-DFIRMWARE"] * (flag == "-pflash")).read_bytes()
    image = {"-pflash": code, "-cdrom": bootable_cd(code)}.get(flag, code.ljust(8 << 20, b"\0"))
    (tmp_path / "image").write_bytes(image)
    bios = qemu.with_name("firmware") / "bios-256k.bin"
    kafl("fuzz", "--bios", bios, f"--qemu-extra={flag} image", "-w", "w", "--abort-exec", 1)
    (tmp_path / "input").write_text(".")
    kafl("replay", tmp_path / "input", "-w", tmp_path / "w", cwd="/")


def test_a_folder_without_a_name_is_not_the_current_one(kafl, guest):
    extra = "--qemu-extra=-hda fat:rw:"
    assert "directory" in kafl("fuzz", "--kernel", guest("tiny"), extra, "-w", "w", status=1).stderr


def test_a_folder_as_a_disk_takes_writes_and_stays_as_it_is(boot, tmp_path):
    (folder := tmp_path / "a:folder").mkdir()
    (folder / "file").write_text("text")
    before = contents(folder)
    workers = two_workers(boot, "disk", extra=["-drive", f"file=fat:rw:{folder},if=virtio"])
    assert only_outcome(workers, b"ok", between=[b"other"]) == (Result.SUCCESS, b"bootok")
    assert contents(folder) == before


def test_relative_file_names_hold_in_another_folder(kafl, guest, disk, tmp_path):
    drive = "-drive file=disk.raw,format=raw,if=virtio"
    kafl("fuzz", "--kernel", guest("disk"), "--qemu-extra", drive, "-w", "w", "--abort-exec", 1)
    (tmp_path / "input").write_text("ok")
    replay = kafl("replay", tmp_path / "input", "-w", tmp_path / "w", cwd="/")
    assert "zero boot two ok" in replay.stdout


def test_an_image_finds_the_backing_file_beside_it(boot, tmp_path):
    base = real_mode(tmp_path)
    base.write_bytes(base.read_bytes().ljust(8 << 20, b"\0"))
    create = ["qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", base.name, "top, too"]
    subprocess.run(create, cwd=tmp_path, check=True)
    assert boot(None, horus=False, image=tmp_path / "top, too").run(b"!") is Result.CRASH


def test_a_disk_of_6_gib(boot, tmp_path):
    with (tmp_path / "large").open("wb") as image:
        image.truncate(6 << 30)
    vm = boot("disk", extra=["-drive", f"file={image.name},format=raw,if=virtio"])
    assert (vm.run(b"e"), vm.message) == (Result.SUCCESS, b"")


def test_writing_more_than_the_overlay_holds_is_a_named_limit(boot, disk):
    vm = boot("disk", extra=[*disk, "-global", "nyx.cow_primary_size=2M"])
    assert vm.run(b"f") is Result.CRASH
    assert b"more than the disk overlay's 2 MiB" in vm.message
    assert (vm.run(b"ok"), vm.output.text()) == (Result.SUCCESS, b"zero boot two ok")


@pytest.mark.parametrize("machine", ["pc", "q35"])
@pytest.mark.parametrize(("kind", "flags"), [("image", []), ("bios", ["-DFIRMWARE"])])
def test_disk_and_firmware_guests_get_no_kernel_command_line(boot, tmp_path, kind, flags, machine):
    file = real_mode(tmp_path, *flags)
    if kind == "image":
        file.write_bytes(file.read_bytes().ljust(8 << 20, b"\0"))
    vm = boot(None, horus=False, machine=machine, **{kind: file})
    assert (vm.run(b"."), vm.run(b"!")) == (Result.SUCCESS, Result.CRASH)
    assert "-append" not in command_line(VmConfig(file, **{kind: file}), 0, 3, load=False)


def test_nvme_with_state_that_no_restore_knows_is_refused(boot, tmp_path):
    (tmp_path / "disk").write_bytes(CONTENT)
    flags = f"-drive file={tmp_path}/disk,if=none,id=d -device nvme,drive=d,serial=1,cmb_size_mb=1"
    with pytest.raises(HorusError, match="nvme cannot be restored with its option cmb_size_mb"):
        boot("tiny", extra=flags.split())


def test_a_virtio_console_beside_the_disk_restores(boot, disk):
    workers = two_workers(
        boot, "disk", extra=[*disk, "-device", "virtio-serial", "-device", "virtconsole"]
    )
    assert only_outcome(workers, b"ok", runs=100) == (Result.SUCCESS, b"zero boot two ok")
