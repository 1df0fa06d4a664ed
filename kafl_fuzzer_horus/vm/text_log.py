"""Parses the comparison log that Nyx writes as text, for a VM that runs without Horus."""

import re

from redqueen import Kind
from redqueen.records import MALFORMED, integer_record, memory_record

_LINE = re.compile(
    rb"([0-9a-f]{1,16})\s+(CMP|SUB|LEA|STR)\s+(8|16|32|64|512)\s+"
    rb"([0-9A-F]+)-([0-9A-F]+)(\s+IMM)?\s*"
)
_KINDS = {b"CMP": Kind.COMPARE, b"SUB": Kind.SUBTRACT, b"LEA": Kind.LEA}


def parse_text_log(text: bytes) -> memoryview:
    """Binary records. A bad line becomes a malformed one, which `redqueen.Log` skips and counts."""
    return memoryview(b"".join([_parse_line(line) for line in text.splitlines() if line]))


def _parse_line(line: bytes) -> bytes:
    match = _LINE.fullmatch(line)
    if not match:
        return MALFORMED
    site, kind, bits, left, right, immediate = match.groups()
    width = int(bits) // 8
    if not len(left) == len(right) == 2 * width or (kind == b"STR") != (width > 8):
        return MALFORMED
    if kind == b"STR":
        return memory_record(
            int(site, 16), bytes.fromhex(left.decode()), bytes.fromhex(right.decode())
        )
    return integer_record(
        int(site, 16), int(left, 16), int(right, 16), width, _KINDS[kind], bool(immediate)
    )
