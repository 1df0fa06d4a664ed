"""Making text from a guest or a file name safe to show."""

import re

_CONTROL = re.compile(r"[^\t\n -~]")


def printable(text: bytes | str) -> str:
    """Keeps tabs and newlines, and escapes whatever else a terminal could act on."""
    if isinstance(text, bytes):
        text = text.decode(errors="backslashreplace")
    return _CONTROL.sub(_escaped, text.replace("\r\n", "\n"))


def one_line(text: bytes | str) -> str:
    return " ".join(printable(text).split())


def _escaped(match: re.Match[str]) -> str:
    return match[0] if match[0].isprintable() else ascii(match[0])[1:-1]
