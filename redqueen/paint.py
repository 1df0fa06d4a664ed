"""The bytes that colouring tries."""

from enum import IntEnum

from redqueen._native import ffi, lib


class Paint(IntEnum):
    ALL = lib.RQ_PAINT_ALL
    TEXT = lib.RQ_PAINT_TEXT  # letters and digits that have no colour yet, within their class
    AGAIN = lib.RQ_PAINT_AGAIN  # bytes that have a colour get another
    DIGITS = lib.RQ_PAINT_DIGITS  # bytes that have a colour become digits


def paint(coloured: bytes, original: bytes, which: Paint, seed: int) -> bytes:
    """`coloured`, a partly randomised copy of `original`, with more bytes changed."""
    if len(coloured) != len(original):
        raise ValueError("the coloured input and its original differ in size")
    painted = bytearray(coloured)
    lib.rq_paint(ffi.from_buffer("uint8_t[]", painted), original, len(original), which, seed)
    return bytes(painted)
