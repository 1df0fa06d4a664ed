"""Reads a dictionary in the format of AFL, libFuzzer and kAFL."""

import codecs
import re
from pathlib import Path

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.stages.havoc import TOKENS_MAX

_FILE_BYTES_MAX = 16 << 20
_ENTRY = re.compile(rb'(?:[^"=#]*=\s*)?"(.*?)"\s*(?:#[^"]*)?')
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{2})|([0-3][0-7]{2}|0)|(.?))")
_LETTERS = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"\\": b"\\", b'"': b'"', b"'": b"'"}


def read_dictionary(file: Path) -> list[bytes]:
    if file.stat().st_size > _FILE_BYTES_MAX:
        raise HorusError(f"{file} is over 16 MiB, too large for a dictionary")
    content = file.read_bytes()
    # Notepad's "Unicode". In any other encoding the bytes between the quotes are the token.
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", errors="replace").encode()
    tokens: dict[bytes, None] = {}
    for number, line in enumerate(content.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        text = line.strip(b" \t\x1a")
        if not text or text.startswith(b"#"):
            continue
        try:
            tokens[_token(text)] = None
        except ValueError as error:
            shown = text[:60].decode(errors="replace")
            raise HorusError(f"{file}, line {number}: {error}: {shown}") from error
    if len(tokens) > TOKENS_MAX:
        raise HorusError(f"{file} has {len(tokens)} tokens; the limit is {TOKENS_MAX}")
    return [token for token in tokens if token]


def _token(line: bytes) -> bytes:
    if not (entry := _ENTRY.fullmatch(line)):
        raise ValueError('not name="value" or "value", with straight double quotes')
    return _ESCAPE.sub(_unescaped, entry[1])


def _unescaped(match: re.Match[bytes]) -> bytes:
    hexadecimal, octal, letter = match.groups()
    if hexadecimal or octal:
        return bytes([int(hexadecimal, 16) if hexadecimal else int(octal, 8)])
    if letter not in _LETTERS:
        raise ValueError('a backslash must start \\xNN, \\\\ or \\"')
    return _LETTERS[letter]
