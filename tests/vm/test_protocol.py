"""Drives the VM as kAFL does, from the numbers of Nyx's protocol and with none of our Python."""

import mmap
import socket
import struct
import subprocess
import time
from contextlib import ExitStack

import pytest

COMMAND = (
    "-enable-kvm -machine kAFL64-v1 -cpu kAFL64-Hypervisor-v1,+vmx -no-reboot -net none "
    "-display none -chardev socket,server,id=nyx_socket,path=./interface_{n} "
    "-device nyx,chardev=nyx_socket,workdir=.,worker_id={n},bitmap_size=65536,"
    "input_buffer_size=131072,dump_pt_trace,edge_cb_trace,sharedir=.,ip0_a=0x100000,ip0_b=0x200000 "
    "-device isa-serial,chardev=kafl_serial "
    "-chardev file,id=kafl_serial,mux=on,path=serial_0{n}.log "
    "-m 256 -D qemu_trace_0{n}.log -d nyx -kernel {kernel} -append nokaslr "
    "-fast_vm_reload path=./snapshot/,load={load}"
)


class Worker:
    def __init__(self, stack, program, kernel, folder, number):
        (folder / f"redqueen_workdir_{number}").mkdir()
        self.log = folder / f"redqueen_workdir_{number}/redqueen_results.txt"
        self.payload = self.map(folder / f"payload_{number}", 131072)
        self.bitmap = self.map(folder / f"bitmap_{number}", 65536)
        words = COMMAND.format(n=number, kernel=kernel, load="on" if number else "off").split()
        self.process = stack.enter_context(subprocess.Popen([program, *words], cwd=folder))
        stack.callback(self.process.kill)
        self.socket = stack.enter_context(socket.socket(socket.AF_UNIX))
        self.socket.settimeout(60)
        while self.socket.connect_ex(f"interface_{number}"):
            assert self.process.poll() is None
            time.sleep(0.01)
        self.aux_path = folder / f"aux_buffer_{number}"

    @staticmethod
    def map(path, size):
        with path.open("a+b") as file:
            file.truncate(size)
            return mmap.mmap(file.fileno(), size)

    def handshake(self):
        assert self.socket.recv(1) == b"x"
        self.aux = self.map(self.aux_path, 4096)
        assert struct.unpack_from("<QHH", self.aux) == (0x54502D554D4551, 3, 0x54)
        assert self.aux[896] == 3

    def run(self, data, redqueen=False):
        struct.pack_into("<BBIBBB", self.aux, 384, 1, 1, 0, redqueen, 0, 1)
        self.payload[: 4 + len(data)] = struct.pack("<I", len(data)) + data
        self.socket.send(b"x")
        assert self.socket.recv(1) == b"x"
        assert (self.aux[384], self.aux[897], self.aux[899]) == (0, 1, 1)
        return self.aux[898]


@pytest.fixture
def workers(program, guest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "snapshot").mkdir()
    with ExitStack() as stack:
        # The loading worker starts first, and must wait for the snapshot.
        started = [Worker(stack, program, guest("gates"), tmp_path, number) for number in (1, 0)]
        for worker in started:
            worker.handshake()
        yield started


def test_the_version_line_satisfies_kafl(program):
    line = subprocess.check_output([program, "-version"], text=True).splitlines()[0]
    assert "QEMU-PT" in line and "(kAFL)" in line


def test_results_and_coverage(workers):
    for worker in workers:
        assert worker.run(struct.pack("<I", 0x0DDBA115) + bytes(12)) == 6
        assert worker.run(b"....open sesame\0") == 1
        assert worker.aux[1408:1423] == b"\x0d\0planted crash"
        assert worker.run(b"A" * 16) == 0
    assert workers[0].bitmap[:] == workers[1].bitmap[:] != bytes(65536)


def test_the_text_log(workers):
    worker = workers[0]
    for data in (b"X" * 16, b"ABCD" * 4):
        worker.run(data, redqueen=True)
    lines = [line.split("\t\t")[1] for line in worker.log.read_text().splitlines()]
    assert " CMP 32\t44434241-5CA1AB1E IMM" in lines
    assert any(line.startswith("STR 512\t41424344") and len(line) == 265 for line in lines)
    assert not any("58585858" in line for line in lines)


def test_the_vm_ends_when_told_to_or_left_alone(workers):
    workers[0].socket.send(b"?E")
    workers[1].socket.close()
    assert [worker.process.wait(30) for worker in workers] == [0, 0]
