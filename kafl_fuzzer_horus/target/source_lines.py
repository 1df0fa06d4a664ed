"""The source lines of guest addresses, by way of binutils' addr2line."""

import os
import posixpath
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from kafl_fuzzer_horus.build.toolchain import CROSS_PREFIX, require
from kafl_fuzzer_horus.errors import HorusError
from kafl_fuzzer_horus.symbols.elf import Symbols

_ADDR2LINE = f"{CROSS_PREFIX}addr2line"
NEEDS = {_ADDR2LINE: "binutils-x86-64-linux-gnu" if CROSS_PREFIX else "binutils"}

_ADDRESS_LINE = re.compile(r"^0x[0-9a-f]+\n", re.MULTILINE)
_PLACE = re.compile(r"^(.*)\n(.+):([1-9]\d*)(?: \(discriminator \d+\))?$", re.MULTILINE)


class Place(NamedTuple):
    function: str
    file: str
    line: int


# Where an instruction comes from, and then each call through which that was inlined.
Places = tuple[Place, ...]


def source_lines(symbols: Symbols, addresses: Iterable[int]) -> dict[int, Places]:
    """Addresses that have no line are left out."""
    if not symbols.has_lines:
        return {}
    by_section = defaultdict(list)
    for address in addresses:
        by_section[symbols.section_at(address) if symbols.is_module else None].append(address)
    parse = cache(_parse)
    found: dict[int, Places] = {}
    for section, group in by_section.items():
        options, start = (["-j", section.name], section.start) if section else ([], 0)
        answers = _ask(symbols, options, [address - start for address in group])
        found |= {
            at: places for at, places in zip(group, map(parse, answers), strict=False) if places
        }
    return found


def _ask(symbols: Symbols, options: list[str], addresses: list[int]) -> list[str]:
    require("Finding source lines", NEEDS)
    done = subprocess.run(
        [_ADDR2LINE, "-a", "-f", "-i", *options, "-e", symbols.file],
        input="".join(f"{address:x}\n" for address in addresses).encode(),
        capture_output=True,
        check=False,
        # Left to itself, it may ask a server for missing debug information.
        env=os.environ | {"DEBUGINFOD_URLS": ""},
    )
    if done.returncode:
        raise HorusError(f"addr2line failed on {symbols.file}: {os.fsdecode(done.stderr).strip()}")
    return _ADDRESS_LINE.split(os.fsdecode(done.stdout))[1:]


def _parse(answer: str) -> Places:
    return tuple(
        Place(function, _normal(file), int(line)) for function, file, line in _PLACE.findall(answer)
    )


_normal = cache(posixpath.normpath)
