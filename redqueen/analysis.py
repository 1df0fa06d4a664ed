"""Candidates for one input."""

from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

from redqueen._native import ffi, lib
from redqueen.log import Log


class Rank(IntEnum):
    EXACT = lib.RQ_EXACT
    LIKELY = lib.RQ_LIKELY
    NEAR = lib.RQ_NEAR
    GUESS = lib.RQ_GUESS


class Encoding(IntEnum):
    LITTLE_ENDIAN = lib.RQ_LITTLE_ENDIAN
    BIG_ENDIAN = lib.RQ_BIG_ENDIAN
    SPLIT = lib.RQ_SPLIT
    ADDED = lib.RQ_ADDED
    NEGATED = lib.RQ_NEGATED
    XORED = lib.RQ_XORED
    DECIMAL = lib.RQ_DECIMAL
    HEX = lib.RQ_HEX
    OCTAL = lib.RQ_OCTAL
    BYTES = lib.RQ_BYTES
    CASE_FOLDED = lib.RQ_CASE_FOLDED
    UTF16 = lib.RQ_UTF16
    WIDENED = lib.RQ_WIDENED
    INPUT_LENGTH = lib.RQ_INPUT_LENGTH


NUMBERS_AS_TEXT = frozenset({Encoding.DECIMAL, Encoding.HEX, Encoding.OCTAL})

# Quicker than calling the class, once for each candidate.
_ENCODINGS = {each.value: each for each in Encoding}
_RANKS = list(Rank)


class Sample(NamedTuple):
    """An input and the log of its run."""

    data: bytes
    log: Log


class Field(NamedTuple):
    offset: int
    size: int
    encoding: Encoding
    follows: bool  # the operand changed with it; otherwise the two only look alike


class Candidate(NamedTuple):
    """Replaces `removed` bytes at `offset` with `inserted`."""

    offset: int
    removed: int
    inserted: bytes
    rank: Rank
    encoding: Encoding
    comparison: int  # index into the log
    computed: bool  # suits only the analysed input, as a checksum does

    def apply(self, data: bytes) -> bytes:
        return data[: self.offset] + self.inserted + data[self.offset + self.removed :]


class Analysis:
    def __init__(self, native: Any, log: Log) -> None:
        self._native = ffi.gc(native, lib.rq_result_free)
        self._log = log

    @cached_property
    def candidates(self) -> list[Candidate]:
        """Best first, without repeats."""
        return [
            Candidate(
                found.offset,
                found.removed,
                ffi.buffer(found.bytes, found.size)[:],
                _RANKS[found.rank],
                _ENCODINGS[found.encoding],
                found.comparison,
                found.computed,
            )
            for found in self._native.candidates[0 : self._native.candidate_count]
        ]

    @property
    def constants(self) -> list[bytes]:
        """The target's strings, and numbers that it compared with operands that follow no field."""
        found = self._native.constants[0 : self._native.constant_count]
        return [ffi.buffer(constant.bytes, constant.size)[:] for constant in found]

    @property
    def unexplained(self) -> list[int]:
        """Comparisons that depend on the input in a way that no plain encoding explains."""
        return list(self._native.unexplained[0 : self._native.unexplained_count])

    def field(self, comparison: int) -> Field | None:
        found = self._native.fields[range(len(self._log))[comparison]]
        if not found.size:
            return None
        return Field(found.offset, found.size, _ENCODINGS[found.encoding], found.follows)


class Sightings:
    """Lets `analyse` pass over the comparisons that keep coming up with the same operands."""

    def __init__(self) -> None:
        self.native = ffi.new("struct rq_sightings *")


def analyse(
    sample: Sample,
    reference: Sample,
    *,
    max_size: int,
    max_candidates: int = 1024,
    earlier: Log | None = None,
    sightings: Sightings | None = None,
) -> Analysis:
    """Find edits of `sample` that may flip its comparisons, passing over those in `earlier`.

    `reference` is an input of the same size that takes the same path. The more bytes differ
    between the two, the fewer and better the candidates.
    """
    if len(sample.data) != len(reference.data):
        raise ValueError("the sample and its reference differ in size")
    inputs = [ffi.from_buffer("uint8_t[]", each.data) for each in (sample, reference)]
    request = {
        "input": inputs[0],
        "reference": inputs[1],
        "size": len(sample.data),
        "log": sample.log.native,
        "reference_log": reference.log.native,
        "earlier_log": ffi.NULL if earlier is None else earlier.native,
        "sightings": sightings.native if sightings else ffi.NULL,
        "max_size": max_size,
        "max_candidates": max_candidates,
    }
    result = lib.rq_analyse(ffi.new("struct rq_request *", request))
    if not result:
        raise MemoryError
    return Analysis(result, sample.log)
