"""HID devices and their reports, as agent/large/harnesses/hid.c takes them."""

import struct

# The tags of a report descriptor's items
INPUT, _OUTPUT, _COLLECTION, _END = 0x80, 0x90, 0xA0, 0xC0
PAGE, MINIMUM, MAXIMUM, SIZE, REPORT_ID, COUNT = 0x04, 0x14, 0x24, 0x74, 0x84, 0x94
USAGE, FIRST_USAGE, LAST_USAGE = 0x08, 0x18, 0x28

DESKTOP, KEYS, _LEDS, _BUTTONS = 1, 7, 8, 9
MOUSE, KEYBOARD, X, _Y = 2, 6, 0x30, 0x31
ARRAY, _CONSTANT, VARIABLE, _RELATIVE = 0, 1, 2, 6

Item = tuple[int, int]


def devices() -> list[bytes]:
    """A keyboard on which a key is pressed, and a mouse with numbered reports that is moved."""
    mouse = application(
        MOUSE,
        (REPORT_ID, 1),
        *[(PAGE, _BUTTONS), (FIRST_USAGE, 1), (LAST_USAGE, 3), (MINIMUM, 0), (MAXIMUM, 1)],
        *[(SIZE, 1), (COUNT, 3), (INPUT, VARIABLE), (COUNT, 5), (INPUT, _CONSTANT)],
        *[(PAGE, DESKTOP), (USAGE, X), (USAGE, _Y), (MINIMUM, -127), (MAXIMUM, 127)],
        *[(SIZE, 8), (COUNT, 2), (INPUT, _RELATIVE)],
    )
    return [
        device(keyboard(), bytes([2, 0, 4, 0, 0, 0, 0, 0]), bytes(8)),
        device(mouse, bytes([1, 1, 5, 0xFB]), bytes([1, 0, 0, 0])),
    ]


def keyboard() -> bytes:
    """The report descriptor of the boot protocol."""
    return application(
        KEYBOARD,
        *[(PAGE, KEYS), (FIRST_USAGE, 0xE0), (LAST_USAGE, 0xE7), (MINIMUM, 0), (MAXIMUM, 1)],
        *[(SIZE, 1), (COUNT, 8), (INPUT, VARIABLE), (INPUT, _CONSTANT)],
        *[(PAGE, _LEDS), (FIRST_USAGE, 1), (LAST_USAGE, 5), (COUNT, 5), (_OUTPUT, VARIABLE)],
        *[(COUNT, 3), (_OUTPUT, _CONSTANT)],
        *[(PAGE, KEYS), (FIRST_USAGE, 0), (LAST_USAGE, 101), (MAXIMUM, 101)],
        *[(SIZE, 8), (COUNT, 6), (INPUT, ARRAY)],
    )


def application(usage: int, *items: Item) -> bytes:
    opening = [(PAGE, DESKTOP), (USAGE, usage), (_COLLECTION, 1)]
    return b"".join(_item(*each) for each in (*opening, *items)) + bytes([_END])


def device(descriptor: bytes, *reports: bytes, vendor: int = 0x1234, product: int = 1) -> bytes:
    header = struct.pack("<3H", vendor, product, len(descriptor))
    return header + descriptor + b"".join(bytes([len(report)]) + report for report in reports)


def _item(tag: int, value: int) -> bytes:
    size = 1 if value < 0x100 else 2
    return bytes([tag | size]) + value.to_bytes(size, "little", signed=value < 0)
