"""Values for a field with which arithmetic wraps, and so passes a check that it should fail."""

from collections.abc import Iterator
from typing import Literal

from redqueen import Candidate, Encoding, Rank

_ORDERS: dict[Encoding, tuple[Literal["little", "big"], ...]] = {
    Encoding.LITTLE_ENDIAN: ("little",),
    Encoding.BIG_ENDIAN: ("big",),
    Encoding.ADDED: ("little", "big"),
    Encoding.NEGATED: ("little", "big"),
}
_SMALL_TERMS = (1, 2, 4, 8, 16)
_SHIFTS = range(1, 6)


def is_number_field(candidate: Candidate) -> bool:
    is_located = candidate.rank <= Rank.LIKELY and candidate.encoding in _ORDERS
    return is_located and candidate.removed == len(candidate.inserted) > 1


def wrapping_edits(field: Candidate, data: bytes) -> Iterator[Candidate]:
    size, top = field.removed, 256**field.removed
    for order in _ORDERS[field.encoding]:
        value = int.from_bytes(data[field.offset : field.offset + size], order)
        # A sum with the first comes out small. A product with the others is what it was.
        sums = (top - term for term in (*_SMALL_TERMS, value))
        products = (value + (top >> shift) for shift in _SHIFTS)
        for each in (*sums, *products, top // 2 - 1):
            yield field._replace(inserted=(each % top).to_bytes(size, order))
