"""Grimoire (Blazytko et al., 2019). It needs no grammar.

What can be cut from an input without losing its own edges, or gaining any, leaves a gap. Mutants
fill gaps with parts of other inputs, cut at their gaps, so they tend to nest and chain properly.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, compress, pairwise
from typing import Any

from kafl_fuzzer_horus.native import ffi, lib
from kafl_fuzzer_horus.stages.entry import CorpusEntry
from kafl_fuzzer_horus.stages.stage import Context, Stage
from kafl_fuzzer_horus.vm.coverage import edge_ids

_SIZE_MAX = 16 * 1024
_TRIES_MAX = 512
_POOL_SIZE = 4096
_SEPARATORS = b".;,\n\r# "
_BRACKETS = [b"()", b"[]", b"{}", b"<>", b"''", b'""']


class Grimoire(Stage):
    name = "grimoire"
    weight = 4

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._executor = context.executor
        self._pool = ffi.new("struct horus_outline[]", _POOL_SIZE)
        # By place in the pool: the entry that has it, and the memory that it points to.
        self._owners: list[tuple[int, Any, Any]] = []
        self._places: dict[int, int] = {}
        self._added = 0

    def on_round(self, entry: CorpusEntry, payload: bytes, count: int) -> bool:
        if len(payload) > _SIZE_MAX:
            return False
        if entry.id not in self._places:
            self._add(entry.id, *self._outline(payload, entry.own_edges))
        outline, mutants = self._pool + self._places[entry.id], self.context.mutants
        state = self.context.format.havoc.native, mutants.batch.native
        lib.horus_grimoire_fill(*state, outline, self._pool, len(self._owners), count)
        mutants.run("grim_havoc")
        return True

    def _add(self, number: int, text: bytes, gaps: list[int]) -> None:
        place = self._added % _POOL_SIZE
        self._added += 1
        if place < len(self._owners):
            del self._places[self._owners[place][0]]
        owner = number, ffi.from_buffer("uint8_t[]", text), ffi.new("uint32_t[]", gaps)
        self._owners[place : place + 1] = [owner]
        self._places[number] = place
        self._pool[place] = (owner[1], len(text)), owner[2], len(gaps)

    def _outline(self, data: bytes, edges: Sequence[int]) -> tuple[bytes, list[int]]:
        own, original = set(edges), self._reached(data)
        kept = [True] * len(data)
        tries = 0
        for start, end in _cuts(data):
            if tries < _TRIES_MAX and any(kept[start:end]):
                tries += 1
                trial = [*kept[:start], *[False] * (end - start), *kept[end:]]
                # A further edge is most often the parser's way to a syntax error.
                if own <= self._reached(bytes(compress(data, trial))) <= original:
                    kept = trial
        text = bytes(compress(data, kept))
        inner = {
            size
            for size, is_kept in zip(accumulate(map(int, kept)), kept, strict=True)
            if not is_kept
        }
        inner.update(start for start, _ in _between_brackets(text))
        return text, [0, *sorted(inner - {0, len(text)}), len(text)]

    def _reached(self, data: bytes) -> set[int]:
        survives = self._executor.run(data, "grim_infer")
        return set(edge_ids(self._executor.vm.coverage.edges())) if survives else set()


def _between_brackets(data: bytes) -> Iterator[tuple[int, int]]:
    for opening, closing in _BRACKETS:
        opened: list[int] = []
        for offset, byte in enumerate(data):
            if byte == closing and opened:
                yield opened.pop() + 1, offset
            elif byte == opening:
                opened.append(offset)


def _cuts(data: bytes) -> Iterator[tuple[int, int]]:
    """Ranges to try to do without, the likeliest units of syntax first."""
    yield from _between_brackets(data)
    for separator in _SEPARATORS:
        ends = [offset + 1 for offset, byte in enumerate(data) if byte == separator]
        yield from pairwise([0, *ends])
    for size in (256, 32, 4, 1):
        yield from pairwise([*range(0, len(data), size), len(data)])
