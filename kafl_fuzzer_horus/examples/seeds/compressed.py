"""Compressed streams."""

import hashlib
import lzma
import zlib

_TEXT = b"Horus reads guest memory by physical address; guest memory holds the operands. " * 3


def xz_streams() -> list[bytes]:
    """A plain stream, and one behind the x86 branch filter."""
    lzma2 = {"id": lzma.FILTER_LZMA2, "dict_size": 4096}
    calls = b"\xe8\x10\x00\x00\x00" * 4
    return [
        lzma.compress(_TEXT, check=lzma.CHECK_CRC32, filters=[lzma2]),
        lzma.compress(calls, check=lzma.CHECK_NONE, filters=[{"id": lzma.FILTER_X86}, lzma2]),
    ]


def zlib_streams() -> list[bytes]:
    """A stream for each kind of block: with its own codes, with the fixed codes, and stored."""
    few_letters = bytes(b"abcd"[byte % 4] for byte in hashlib.sha512().digest()) * 4
    return [zlib.compress(few_letters), zlib.compress(_TEXT), zlib.compress(b"stored", 0)]
