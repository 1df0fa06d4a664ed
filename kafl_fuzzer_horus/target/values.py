"""Each kind of setting, read from the text of a flag or a config file."""

import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable, Collection
from pathlib import Path

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30}
SWITCH = dict.fromkeys(("true", "yes", "on", "1"), True)
SWITCH |= dict.fromkeys(("false", "no", "off", "0"), False)


class BadValue(ArgumentTypeError):
    """argparse prints the message of no other kind of error."""


def switch(text: str) -> bool:
    if text.strip().lower() not in SWITCH:
        raise BadValue(f"'{text}' is neither true nor false")
    return SWITCH[text.strip().lower()]


def one_of(choices: Collection[str], text: str) -> str:
    if text not in choices:
        raise BadValue(f"'{text}' is not one of {', '.join(choices)}")
    return text


def path(text: str) -> Path:
    """As it is written, but for the `~/` that a shell leaves in `--flag=~/file`."""
    if not text:
        raise BadValue("the path is empty")
    is_in_home = text.startswith("~/") and not Path("~").exists()
    return (Path(text).expanduser() if is_in_home else Path(text)).absolute()


def title_text(text: str) -> str:
    if not text.strip():
        raise BadValue("empty text would match every title")
    return text


def integer(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        try:
            return _within(int(text, 16 if text.lower().startswith("0x") else 10), low, high, text)
        except ValueError:
            raise BadValue(f"'{text}' is not a whole number") from None

    return parse


def duration(bare_unit: str, high: float = 1e9, low: float = 1e-6) -> Callable[[str], float]:
    """Gives seconds."""

    def parse(text: str) -> float:
        match = re.fullmatch(r"(\d+\.?\d*(?:e-?\d+)?|\.\d+) ?(ms|[smhd])?", text.strip().lower())
        if not match:
            raise BadValue(f"'{text}' is not a time such as 30s, 5m or 2h")
        seconds = float(match[1]) * _SECONDS[match[2] or bare_unit]
        if not low <= seconds <= high:
            raise BadValue(f"'{text}' is not from {low:g} to {high:g} seconds")
        return seconds

    return parse


def size(low: int, high: int, bare_unit: int = 1) -> Callable[[str], int]:
    """Gives a number of `bare_unit`s, as do the bounds."""

    def parse(text: str) -> int:
        match = re.fullmatch(r"(0x[0-9a-f]+|\d+) ?(?:([kmg])(?:i?b)?)?", text.strip().lower())
        if not match:
            raise BadValue(f"'{text}' is not a size such as 4096, 128K or 2G")
        number = int(match[1], 16 if "x" in match[1] else 10)
        return _within(
            math.ceil(number * _BYTES.get(match[2], bare_unit) / bare_unit), low, high, text
        )

    return parse


def address_range(text: str) -> tuple[int, int]:
    try:
        start, end = (int(bound, 16) for bound in text.split("-"))
    except ValueError:
        raise BadValue(f"'{text}' is not START-END in hex") from None
    if not 0 <= start < end < 1 << 64:
        raise BadValue(f"'{text}' does not start below its end, within 64 bits")
    return start, end


def _within(value: int, low: int, high: int, text: str) -> int:
    if not low <= value <= high:
        raise BadValue(f"'{text}' is not from {low} to {high}")
    return value
