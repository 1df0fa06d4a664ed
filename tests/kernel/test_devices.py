"""The VM's devices, driven by the modules of Debian's own kernel."""

import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from vm.repeating import contents, only_outcome, outcome, two_workers

from kafl_fuzzer_horus.build import debian, initramfs
from kafl_fuzzer_horus.build.cache import cached_build
from kafl_fuzzer_horus.vm.conditions import Conditions
from kafl_fuzzer_horus.vm.config import DEFAULT_APPEND, VmConfig
from kafl_fuzzer_horus.vm.machine import Result, Vm

pytestmark = pytest.mark.xdist_group("devices")

GUEST = Path(__file__).parent.parent / "guests/linux_devices.c"
DRIVERS = "virtio_pci virtio_net e1000 nvme xhci-pci usb-storage sd_mod usbhid hid-generic"
DRIVERS += " 9p 9pnet_virtio crct10dif_generic crc64_rocksoft_generic"
DEVICES = """
-netdev user,id=a -device virtio-net,netdev=a -netdev user,id=b -device e1000,netdev=b
-drive file={0}/disk,format=raw,if=none,id=n -device nvme,drive=n,serial=1
-device qemu-xhci -device usb-kbd,port=1 -device usb-hub,port=2 -device usb-tablet,port=2.1
-drive file={0}/disk,format=raw,if=none,id=u -device usb-storage,drive=u,port=3
-virtfs local,path={0}/share,mount_tag=share,security_model=none
"""
TEXTS = {
    b"v": b"sent 60",
    b"e": b"sent 60",
    b"n": b"zero boot two run, 2 writes",
    b"s": b"zero boot two run",
    b"k": b"configuration 1, idle 0",
    b"t": b"configuration 1, idle 0",
    b"f": b"3 names, shared, Read-only file system",
}


def fetch_kernel_and_drivers(folder):
    downloads = folder / "downloads"
    meta = debian.download_binary("linux-image-amd64", downloads)
    name = subprocess.check_output(["dpkg-deb", "-f", meta, "Depends"], text=True).split()[0]
    debian.unpack(debian.download_binary(name, downloads), downloads)
    next(downloads.glob("boot/vmlinuz-*")).rename(folder / "vmlinuz")
    wanted = set(DRIVERS.split())
    while wanted:
        name = re.sub("[-_]", "[-_]", wanted.pop())
        module = Path(shutil.copy(next(downloads.rglob(f"{name}.ko")), folder))
        needs = re.search(rb"\0depends=([^\0]*)", module.read_bytes())[1].decode()
        wanted |= set(filter(None, needs.split(",")))
    shutil.rmtree(downloads)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("devices")
    (folder / "share").mkdir()
    (folder / "share/file").write_text("shared")
    sectors = (text.ljust(512, b"\0") for text in (b"zero ", b"one", b" two "))
    (folder / "disk").write_bytes(b"".join(sectors).ljust(1 << 20, b"\0"))
    before = contents(folder)
    yield folder
    assert contents(folder) == before


@pytest.fixture(scope="module", params=[("q35", ""), ("pc", "pci=nomsi")], ids=["msi", "pins"])
def workers(request, qemu, files, tmp_path_factory):
    machine, interrupts = request.param
    stock = cached_build("test-drivers", [debian.RELEASE, DRIVERS], fetch_kernel_and_drivers)
    initrd = tmp_path_factory.mktemp("initrd") / "initrd"
    initrd.write_bytes(initramfs.pack(GUEST, sorted(stock.glob("*.ko"))))
    config = VmConfig(
        qemu,
        kernel=stock / "vmlinuz",
        initrd=initrd,
        append=f"{DEFAULT_APPEND} quiet loglevel=1 ipv6.disable=1 {interrupts}",
        machine=machine,
        extra=DEVICES.format(files).split(),
        wall_timeout=30,
        boot_timeout=600,
    )
    with ExitStack() as running:
        workers = two_workers(lambda vm: running.enter_context(Vm(config, **vm)))
        for vm in workers:
            vm.conditions = Conditions(waits_long=False, explains_hangs=False)
        yield workers


@pytest.mark.parametrize("device", TEXTS)
def test_a_device_in_use_restores(workers, device):
    runs = 1000 if workers[0].config.machine == "q35" else 50
    assert only_outcome(workers, device, runs, between=TEXTS) == (Result.SUCCESS, TEXTS[device])


@pytest.mark.parametrize("device", [b"v", b"e", b"n", b"s"])
def test_a_device_that_a_run_resets_restores(workers, device):
    # The VM repeats the first run that unmaps memory, which then prints twice.
    for vm in workers:
        vm.run(device.upper())
    result, text = only_outcome(workers, device.upper(), runs=4, between=[device])
    assert (result, text) == (Result.SUCCESS, TEXTS[device])
    assert only_outcome(workers, device, runs=4, between=[device.upper()])[1] == TEXTS[device]


@pytest.mark.parametrize("device", TEXTS)
def test_a_run_that_is_cut_short_leaves_nothing_in_the_device(workers, device):
    for vm in workers:
        whole = outcome(vm, device)
        limit = vm.timeout
        for microseconds in range(2, round(min(vm.runtime * 1e6, 300)) - 10, 3):
            vm.timeout = microseconds / 1e6
            assert vm.run(device) is Result.TIMEOUT
            vm.timeout = limit
            assert outcome(vm, device) == whole, microseconds
