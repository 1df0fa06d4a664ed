"""The source lines of a report's frames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from kafl_fuzzer_horus.native import lib
from kafl_fuzzer_horus.reports.frames import Frame, parse_frame
from kafl_fuzzer_horus.symbols.elf import Symbols
from kafl_fuzzer_horus.target.guest_code import GuestCode
from kafl_fuzzer_horus.target.source_lines import Place, Places, source_lines

# The kernel counts the padding after a function as part of it; a module's ends with a page.
_PADDING_MAX = 64
_PAGE = lib.HORUS_PAGE_SIZE


class Call(NamedTuple):
    """A frame, or a function that was inlined into one."""

    function: str
    file: str | None
    line: int | None
    inlined: bool
    module: str | None


def locate(code: GuestCode, frames: Iterable[Frame]) -> dict[Frame, Places]:
    """Pass all frames at once: each call reads the debug information anew."""
    wanted: dict[Symbols, dict[Frame, int]] = defaultdict(dict)
    for frame in set(frames):
        symbols = code.module(frame.module) if frame.module else code.kernel
        if symbols and (address := _address(symbols, frame)) is not None:
            wanted[symbols][frame] = address
    found = {}
    for symbols, addresses in wanted.items():
        lines = source_lines(symbols, addresses.values())
        for frame, address in addresses.items():
            if places := lines.get(address):
                found[frame] = tuple(_tidied(code, places))
    return found


def calls(frames: Iterable[Frame], places: Mapping[Frame, Places]) -> Iterator[Call]:
    for frame in frames:
        if frame in places:
            *inlined, own = places[frame]
            yield from (Call(*place, True, frame.module) for place in inlined)
            yield Call(frame.function, own.file, own.line, False, frame.module)
        else:
            yield Call(frame.function, None, None, False, frame.module)


def symbolise(code: GuestCode, log: str) -> str:
    """The log with a file and line after each frame, and inlined functions above it."""
    lines = [(line, parse_frame(line)) for line in log.splitlines()]
    places = locate(code, (frame for _, frame in lines if frame))
    result = []
    for line, frame in lines:
        if frame and frame in places:
            *inlined, own = places[frame]
            lead = line[: line.index(f"{frame.function}+0x")]
            result += [f"{lead}{place.function} {_at(place)} [inline]" for place in inlined]
            result.append(f"{line.rstrip()} {_at(own)}")
        else:
            result.append(line)
    return "\n".join(result)


def _tidied(code: GuestCode, places: Places) -> Iterator[Place]:
    """A function that the compiler split and joined again seems to be inlined into itself."""
    for _, (innermost, *_) in groupby(places, lambda place: place.function.partition(".")[0]):
        yield innermost._replace(file=code.shorten(innermost.file))


def _at(place: Place) -> str:
    return f"{place.file}:{place.line}"


def _fits(start: int, size: int, frame: Frame) -> bool:
    ends_module = frame.module and not (start + frame.size) % _PAGE and frame.offset <= size
    return 0 <= frame.size - size < (_PAGE if ends_module else _PADDING_MAX)


def _address(symbols: Symbols, frame: Frame) -> int | None:
    """The size tells apart static functions of one name, and shows up symbols of another build."""
    named = symbols.functions_named(frame.function)
    fitting = [each for each in named if _fits(each.start, each.size, frame)]
    if len(fitting) > 1:
        fitting = [each for each in fitting if each.size == frame.size]
    if len(fitting) != 1 or frame.offset > frame.size:
        return None
    return fitting[0].start + max(frame.offset - frame.is_return, 0)
