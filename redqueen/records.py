"""Makes binary comparison records, for logs that come from somewhere other than a Horus VM."""

import struct

from redqueen._native import ffi, lib
from redqueen.log import Kind

_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}
_FIELDS = ffi.typeof("struct horus_cmp_record").fields
_RECORD = struct.Struct("<" + "".join(_CODES[ffi.sizeof(field.type)] for _, field in _FIELDS))
_IMMEDIATE: int = lib.HORUS_CMP_IMMEDIATE

# Stands in for something unreadable, so that `Log.skipped` counts it.
MALFORMED = bytes(_RECORD.size)


def integer_record(
    site: int, left: int, right: int, width: int, kind: int = Kind.COMPARE, immediate: bool = False
) -> bytes:
    return _RECORD.pack(site, left, right, kind, width, _IMMEDIATE if immediate else 0, 0)


def memory_record(site: int, left: bytes, right: bytes, length_hint: int = 0) -> bytes:
    head = _RECORD.pack(site, len(left), len(right), Kind.MEMORY, 0, 0, length_hint)
    return head + left + right + bytes(-(len(left) + len(right)) % lib.HORUS_CMP_ALIGN)
