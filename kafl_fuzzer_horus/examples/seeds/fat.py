"""A FAT12 file system."""

import struct

_SECTOR = 512
_FOLDER, _FILE, _LONG_NAME = 0x10, 0x20, 0x0F


def images() -> list[bytes]:
    """Five sectors: boot, allocation table, root folder, a folder, and a file with a long name."""
    geometry = struct.pack("<HBHBHHBHHH", _SECTOR, 1, 1, 1, _SECTOR // 32, 64, 0xF8, 1, 1, 1)
    boot = (b"\xeb\x3c\x90HORUS   " + geometry).ljust(_SECTOR - 2, b"\0") + b"\x55\xaa"
    allocation = b"\xf8" + b"\xff" * 5
    content = b"Hello\n"
    root = _entry(b"FOLDER     ", _FOLDER, 2)
    folder = _entry(b".          ", _FOLDER, 2) + _entry(b"..         ", _FOLDER, 0)
    folder += _long_name("greeting.text", b"GREETI~1TEX")
    folder += _entry(b"GREETI~1TEX", _FILE, 3, len(content))
    sectors = (boot, allocation, root, folder, content)
    return [b"".join(sector.ljust(_SECTOR, b"\0") for sector in sectors)]


def _entry(name: bytes, attributes: int, cluster: int, size: int = 0) -> bytes:
    return struct.pack("<11sB14xHI", name, attributes, cluster, size)


def _long_name(name: str, short_name: bytes) -> bytes:
    checksum = 0
    for byte in short_name:
        checksum = ((checksum << 7 | checksum >> 1) + byte) & 0xFF
    text = name.encode("utf-16-le")
    return struct.pack(
        "<B10sBxB12s2x4s", 0x41, text[:10], _LONG_NAME, checksum, text[10:22], text[22:]
    )
