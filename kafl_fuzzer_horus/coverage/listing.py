"""The instructions of the source files that a campaign has entered, run or not."""

from bisect import bisect_left
from collections.abc import Collection
from functools import cached_property

from kafl_fuzzer_horus.symbols.elf import Function, Instruction, Symbols
from kafl_fuzzer_horus.target.source_lines import Places, source_lines


class Listing:
    def __init__(self, symbols: Symbols, executed: Collection[int]) -> None:
        self.symbols = symbols
        entered = set(filter(None, map(symbols.function_at, executed)))
        bits = _code_width(symbols, entered, executed)
        self.functions = {
            function: symbols.decode(function.start, function.size, bits)
            for function in sorted(entered | _neighbours(symbols, entered))
        }
        self.instructions = {
            each.address: each for body in self.functions.values() for each in body
        }

    @cached_property
    def places(self) -> dict[int, Places]:
        return source_lines(self.symbols, self.instructions)

    def leading_to(self, address: int, count: int) -> list[Instruction]:
        """The instructions before that one in its function, nearest first."""
        function = self.symbols.function_at(address)
        body = self.functions[function] if function else []
        index = bisect_left(body, address, key=lambda each: each.address)
        return body[max(index - count, 0) : index][::-1]


def _neighbours(symbols: Symbols, entered: set[Function]) -> set[Function]:
    """The functions that were compiled together with these."""
    if symbols.is_module:
        return set(symbols.functions)
    starts = [function.start for function in symbols.functions]
    found = set()
    for unit in symbols.units():
        members = [
            function
            for code in unit
            for function in symbols.functions[
                bisect_left(starts, code.start) : bisect_left(starts, code.stop)
            ]
        ]
        if not entered.isdisjoint(members):
            found.update(members)
    return found


def _code_width(symbols: Symbols, entered: set[Function], executed: Collection[int]) -> int:
    """Multiboot needs a 32-bit ELF file even of 64-bit code, so see which reading fits what ran."""

    def fit(bits: int) -> float:
        decoded = [each for start, size, _ in entered for each in symbols.decode(start, size, bits)]
        return sum(each.address in executed for each in decoded) - len(decoded) / (1 << 32)

    return 64 if symbols.bits == 64 else max((32, 64), key=fit)
