"""Reads a dictionary as AFL, libFuzzer, honggfuzz and kAFL have it."""

import codecs
import math
import re
from collections.abc import Iterator
from pathlib import Path

from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.inputs.havoc import TOKENS_MAX

_BYTES_MAX = 16 << 20
_ENTRY = re.compile(rb'(?P<name>[^"=#]*=|[\w@]*)\s*"(?P<value>.*?)"\s*(?:#[^"]*)?')
_LEVEL = re.compile(rb"@(\d{1,9})")
_LEVELED = re.compile(r"(.+)@(\d{1,9})")
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{2})|([0-3][0-7]{2}|0)|(.?))")
_LETTERS = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"\\": b"\\", b'"': b'"', b"'": b"'"}


def read_dictionary(source: Path) -> list[bytes]:
    """From a file, or from a folder with a token or a .dict file in each of its files.

    As in AFL, `FILE@N` leaves out the entries `name@LEVEL` whose level is above N.
    """
    top_level = math.inf
    if not source.exists() and (leveled := _LEVELED.fullmatch(str(source))):
        source, top_level = Path(leveled[1]), int(leveled[2])
    is_folder = source.is_dir()
    files = sorted(filter(_holds_tokens, source.iterdir())) if is_folder else [source]
    if sum(file.stat().st_size for file in files) > _BYTES_MAX:
        raise HorusError(f"{source} is over 16 MiB, too large for a dictionary")
    tokens: dict[bytes, None] = {}
    for file in files:
        if is_folder and file.suffix != ".dict":
            tokens[file.read_bytes()] = None
        else:
            tokens |= {token: None for level, token in _entries(file) if level <= top_level}
    if len(tokens) > TOKENS_MAX:
        raise HorusError(f"{source} has {len(tokens)} tokens; the limit is {TOKENS_MAX}")
    return [token for token in tokens if token]


def _holds_tokens(file: Path) -> bool:
    return file.is_file() and not file.name.startswith((".", "README"))


def _entries(file: Path) -> Iterator[tuple[int, bytes]]:
    """The level and the token of each."""
    content = file.read_bytes()
    # Notepad's "Unicode". In any other encoding the bytes between the quotes are the token.
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", errors="replace").encode()
    for number, line in enumerate(content.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        text = line.strip(b" \t\x1a")
        if not text or text.startswith(b"#"):
            continue
        try:
            yield _entry(text)
        except ValueError as error:
            shown = text[:60].decode(errors="replace")
            raise HorusError(f"{file}, line {number}: {error}: {shown}") from error


def _entry(line: bytes) -> tuple[int, bytes]:
    if not (entry := _ENTRY.fullmatch(line)):
        raise ValueError('not name="value" or "value", with straight double quotes')
    level = _LEVEL.search(entry["name"])
    return int(level[1]) if level else 0, _ESCAPE.sub(_unescaped, entry["value"])


def _unescaped(match: re.Match[bytes]) -> bytes:
    hexadecimal, octal, letter = match.groups()
    if hexadecimal or octal:
        return bytes([int(hexadecimal, 16) if hexadecimal else int(octal, 8)])
    if letter not in _LETTERS:
        raise ValueError('a backslash must start \\xNN, \\\\ or \\"')
    return _LETTERS[letter]
