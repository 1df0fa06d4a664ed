"""Gives kAFL's VM class the guest's registered buffers."""

import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kafl_fuzzer_horus.native import ffi
from kafl_fuzzer_horus.upstream.names import wrap
from kafl_fuzzer_horus.vm.config import PAYLOAD_HEADER_BYTES, VmConfig, device_options
from kafl_fuzzer_horus.vm.memory_file import MemoryFile
from kafl_fuzzer_horus.vm.transport import HorusTransport


def add_device_options(vm: VmConfig) -> None:
    def create(original: Callable[..., None], qemu: Any, *args: Any, **named: Any) -> None:
        original(qemu, *args, **named)
        qemu.cmd = [
            ",".join([word, *device_options(vm)]) if word.startswith("nyx,") else word
            for word in qemu.cmd
        ]

    wrap("worker.qemu:qemu.__init__", create)


def use_horus_buffers(vm: VmConfig) -> None:
    """A started VM then has the attribute `horus`, its transport."""

    def start(original: Callable[[Any], bool], qemu: Any) -> bool:
        ram = _in_memory(qemu, "horus_ram", 0)
        layout = _in_memory(qemu, "horus_layout", ffi.sizeof("HorusLayout"))
        qemu.horus_files = ram, layout
        if started := original(qemu):
            payload = None if vm.backend.shares_payload else qemu.fs_shm
            qemu.horus = HorusTransport(ram, layout, payload)
        return started

    wrap("worker.qemu:qemu.start", start)
    # On QEMU-Nyx the payload's pages are in the file that kAFL writes to anyway.
    if vm.backend.shares_payload:
        wrap("worker.qemu:qemu.set_payload", _set_payload)


def _in_memory(qemu: Any, name: str, size: int) -> MemoryFile:
    """kAFL passes its VM no descriptors, so the link goes by way of this process."""
    file = MemoryFile(name, size)
    link = Path(qemu.config.workdir, f"{name}_{qemu.pid}")
    link.unlink(missing_ok=True)
    link.symlink_to(f"/proc/{os.getpid()}/fd/{file.fd}")
    return file


def _set_payload(_: object, qemu: Any, payload: bytes) -> None:
    buffer = qemu.horus.payload
    struct.pack_into("<I", buffer, 0, len(payload))
    buffer[PAYLOAD_HEADER_BYTES : PAYLOAD_HEADER_BYTES + len(payload)] = payload
