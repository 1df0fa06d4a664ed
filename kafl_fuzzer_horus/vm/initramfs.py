"""What can be wrong with a Linux guest's initramfs, before its boot and as the boot tells."""

import bz2
import gzip
import lzma
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.input_files import read_start
from kafl_fuzzer_horus.text import one_line
from kafl_fuzzer_horus.vm.config import VmConfig, is_bzimage

GZIP_MAGIC, XZ_MAGIC, ZSTD_MAGIC = b"\x1f\x8b", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd"

_HEAD_BYTES = 4096
_CPIO = (b"070701", b"070702")
_XZ_CHECK_OFFSET = 7
# Those that Linux unpacks. Python cannot look inside the last three: lzo, lz4 and zstd.
_OPENERS: dict[bytes, Callable[[Path], IO[Any] | gzip.GzipFile] | None] = {
    GZIP_MAGIC: gzip.open,
    b"BZh": bz2.open,
    b"\x5d\0": lzma.open,
    XZ_MAGIC: lzma.open,
    b"\x89LZO": None,
    b"\x02\x21\x4c\x18": None,
    ZSTD_MAGIC: None,
}
_LZ4_FRAME = b"\x04\x22\x4d\x18"
# A kernel with a RAM disk mounts these: ext2, squashfs, cramfs and romfs, by offset.
_FILE_SYSTEMS = [(0x438, b"\x53\xef"), (0, b"hsqs"), (0, b"\x45\x3d\xcd\x28"), (0, b"-rom1fs-")]

# Of a bzImage's header: the version, where the kernel unpacks itself, and how much room that takes.
_HEADER = struct.Struct("<518xH80xQI")
_FIRST_WITH_SIZES = 0x20A

# The second is from a kernel that has a RAM disk.
_UNPACKING_FAILED = re.compile(
    rb"(?:Initramfs unpacking failed: |rootfs image is not initramfs \()([^\r\n)]{0,100})"
)
# Kernels before 5.14 say this of a sound lz4 archive.
_HARMLESS = b"Decoding failed"
_NO_ROOM_TO_UNPACK = re.compile(rb"write error|(?i:out of memory|allocate)")
_NO_ROOM = re.compile(
    rb"System is deadlocked on memory|Kernel panic - not syncing: Out of memory"
    rb"|initrd too large to handle|Cannot find place for new RAMDISK|invoked oom-killer"
)


@contextmanager
def boot_diagnosed(config: VmConfig, log: Callable[[], bytes]) -> Iterator[None]:
    """Raises any cause that the file or the log shows, in place of its effect or of silence."""
    is_archive = _check_file(config)
    try:
        yield
    except HorusError:
        _check_log(config, log(), is_archive, has_booted=False)
        raise
    _check_log(config, log(), is_archive, has_booted=True)


def _check_file(config: VmConfig) -> bool:
    """True if Linux is to unpack it. A multiboot kernel takes any file as its module."""
    if not (config.initrd and config.kernel and is_bzimage(config.kernel)):
        return False
    is_archive = _check_format(config.initrd)
    header = read_start(config.kernel, _HEADER.size).ljust(_HEADER.size, b"\0")
    version, start, room = _HEADER.unpack(header)
    needed = config.initrd.stat().st_size + (start + room) * (version >= _FIRST_WITH_SIZES)
    if needed > config.memory_mb << 20:
        raise _too_little_memory(config)
    return is_archive


def _check_log(config: VmConfig, log: bytes, is_archive: bool, *, has_booted: bool) -> None:
    """Linux carries on without the files that it could not unpack."""
    failure = _UNPACKING_FAILED.search(log) if is_archive else None
    if failure and failure[1].startswith(_HARMLESS) and has_booted:
        return
    if failure and _NO_ROOM_TO_UNPACK.search(failure[1]):
        raise _too_little_memory(config)
    if not has_booted and _NO_ROOM.search(log):
        raise _too_little_memory(config)
    if failure:
        raise HorusError(
            f"the kernel cannot unpack {config.initrd} ({one_line(failure[1])}): check that it is "
            "whole, and that the kernel has the CONFIG_RD_ option for its compression"
        )


def _too_little_memory(config: VmConfig) -> HorusError:
    what = "its kernel"
    if config.initrd:
        what += f" and the unpacked {config.initrd}"
    return HorusError(
        f"the guest's {config.memory_mb} MiB of memory are too little for {what}: raise --memory"
    )


def _check_format(file: Path) -> bool:
    """False for a file system's image. Of several archives in a row, only the first is seen."""
    head = read_start(file, _HEAD_BYTES)
    if head.startswith(_LZ4_FRAME):
        raise HorusError(f"Linux cannot unpack {file}: compress it with `lz4 -l`")
    if head.startswith(XZ_MAGIC) and head[_XZ_CHECK_OFFSET : _XZ_CHECK_OFFSET + 1] > b"\1":
        raise HorusError(f"Linux cannot unpack {file}: compress it with `xz --check=crc32`")
    for magic, opener in _OPENERS.items():
        if head.startswith(magic):
            if not opener:
                return True
            try:
                with opener(file) as content:
                    head = content.read(_HEAD_BYTES)
            except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
                raise HorusError(f"the initramfs {file} is damaged: {error}") from error
            break
    if head.lstrip(b"\0").startswith(_CPIO):
        return True
    if any(head.startswith(magic, offset) for offset, magic in _FILE_SYSTEMS):
        return False
    raise HorusError(f"{file} is not an initramfs: make one with `kafl pack` or `cpio -o -H newc`")
