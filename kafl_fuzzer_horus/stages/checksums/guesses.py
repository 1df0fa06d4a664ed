"""Sums that might explain why changes to some bytes fail alike. See enum horus_sum_mark."""

import re
from collections.abc import Iterator

from kafl_fuzzer_horus.native import c_bytes, ffi, lib
from kafl_fuzzer_horus.stages.checksums.sums import Sum

_KINDS = [each.kind for each in lib.horus_sum_algorithms]
_WITNESS, _HARMLESS = bytes([lib.HORUS_MARK_WITNESS]), bytes([lib.HORUS_MARK_HARMLESS])
_STRETCH = re.compile(b"%b[^%b]*%b" % (_WITNESS, _HARMLESS, _WITNESS))
_WORDS_MIN = 3  # Two fields that must be equal have an XOR of zero too.
_WIDENED_BEFORE, _WIDENED_AFTER = 16, 4


def stored_sums(data: bytes, marks: bytes) -> tuple[list[Sum], int]:
    """For each algorithm, the best field that holds its result; and the bytes that were summed."""
    native, work = ffi.new("struct horus_sum *"), ffi.new("uint64_t *")
    found = []
    for algorithm in range(len(_KINDS)):
        native[0] = {"algorithm": algorithm, "model": c_bytes(data)}
        if not lib.horus_sum_is_balanced(algorithm) and lib.horus_sum_search(native, marks, work):
            found.append(Sum.from_native(native))
    return found, work[0]


def balanced_sums(marks: bytearray) -> Iterator[Sum]:
    """Over the stretch with the most witnesses. What they must come to need not be known."""
    stretches = _STRETCH.finditer(marks)
    if not (stretch := max(stretches, key=lambda each: each[0].count(_WITNESS), default=None)):
        return
    first, end = stretch.span()
    for algorithm, kind in enumerate(_KINDS):
        guess = Sum(algorithm, first, end, (), big_endian=True)
        width = guess.width
        if not guess.is_balanced or kind == lib.HORUS_SUM_PSEUDO_HEADER:
            continue
        has_order = kind == lib.HORUS_SUM_WORDS and width > 1
        for start in sorted({first - first % width, first}):
            words = range(start, end - width + 1, width)
            fields = [at for at in words if marks[at : at + width] == _WITNESS * width]
            if len(fields) >= _WORDS_MIN:
                for big_endian in (True, False) if has_order else (True,):
                    yield Sum(algorithm, start, end, tuple(fields), big_endian)


def widened(guess: Sum, data: bytes, marks: bytearray) -> Sum:
    """With bytes that the target tests before the sum, if they bring it to zero."""
    for end in range(guess.end, min(guess.end + _WIDENED_AFTER, len(data)) + 1):
        for start in range(guess.start, max(guess.start - _WIDENED_BEFORE, 0) - 1, -guess.width):
            if _HARMLESS in marks[start : guess.start] + marks[guess.end : end]:
                break
            if not lib.horus_sum_total(
                guess.algorithm, guess.big_endian, data[start:end], end - start
            ):
                return guess._replace(start=start, end=end)
    if _KINDS[guess.algorithm] == lib.HORUS_SUM_ONES_COMPLEMENT:
        # The rest must come from a pseudo-header, of which only the length varies.
        return guess._replace(algorithm=_KINDS.index(lib.HORUS_SUM_PSEUDO_HEADER))
    return guess
