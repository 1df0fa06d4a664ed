"""A firmware package, as in DMTF's DSP0267."""

import struct
import uuid
import zlib

_PACKAGE_ID = uuid.UUID("f018878c-cb7d-4943-9800-a02f059aca02")
_ASCII = 1
_PCI_VENDOR = 0


def packages() -> list[bytes]:
    """One device record and one component."""
    version, image = b"1.0", b"firmware"
    text = bytes([_ASCII, len(version)])
    record = struct.pack("<BI2sH", 1, 0, text, 2) + b"\1" + version
    record += struct.pack("<HHH", _PCI_VENDOR, 2, 0x1234) + b"pd"

    def header(size: int) -> bytes:
        fields = b"".join(
            [
                struct.pack("<16sBH13xH", _PACKAGE_ID.bytes, 1, size, 8) + text + version,
                struct.pack("<BH", 1, 2 + len(record)) + record,
                struct.pack("<HHHIHHII", 1, 10, 1, 0, 0, 0, size, len(image)) + text + version,
            ]
        )
        return fields + struct.pack("<I", zlib.crc32(fields))

    return [header(len(header(0))) + image]
