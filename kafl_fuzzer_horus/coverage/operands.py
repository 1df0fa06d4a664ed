"""A comparison's operands as people read them."""

from redqueen import Comparison

_BYTES_SHOWN = 32


def show_operands(comparison: Comparison) -> str:
    def show(operand: int | bytes) -> str:
        if isinstance(operand, int):
            return f"0x{operand:0{2 * comparison.width}x}"
        string = b"".join(operand.partition(b"\0")[:2])
        return show_bytes(operand[: comparison.length_hint] or string)

    return f"{show(comparison.left)}, {show(comparison.right)}"


def show_bytes(data: bytes) -> str:
    shown = data[:_BYTES_SHOWN]
    text = shown.rstrip(b"\0").decode("latin1")
    is_text = len(text) > 1 and text.isascii() and text.isprintable()
    return (repr(shown)[1:] if is_text else shown.hex(" ")) + "..." * (shown != data)
