"""Calls that make an input device and use it, as agent/large/user/input.c takes them."""

import struct

_UINPUT, EVENTS, JOYSTICK = range(3)
_SYNC, _KEY, _ABSOLUTE, FORCE_FEEDBACK = 0, 1, 3, 0x15
_TRIGGER, _TOUCH, _RUMBLE = 0x120, 0x14A, 0x50
SLOT, _TOUCH_X = 0x2F, 0x35
_NONE, WRITE, READ = range(3)
_SET_EVENT_BIT, _SET_KEY_BIT, _SET_AXIS_BIT, _SET_EFFECT_BIT = 100, 101, 103, 107


def sessions() -> list[bytes]:
    """A joystick that is moved and remapped, a pad that rumbles, and a touchscreen."""
    moves = _write((_ABSOLUTE, 0, 100), (_KEY, _TRIGGER, 1))
    axes_map = ioctl(JOYSTICK, READ, "j", 0x32, bytes(64))
    axes_map += ioctl(JOYSTICK, WRITE, "j", 0x31, bytes([1, 0]) + bytes(62))
    rumble = enable(FORCE_FEEDBACK) + _set_bit(_SET_EFFECT_BIT, _RUMBLE)
    touchscreen = axis(SLOT, 9) + axis(_TOUCH_X, 1023) + _button(_TOUCH)
    touch = _write((_ABSOLUTE, SLOT, 1), (_ABSOLUTE, _TOUCH_X, 5), (_KEY, _TOUCH, 1))
    return [
        joystick() + create() + ioctl(JOYSTICK, READ, "j", 0x11, bytes(1)) + moves + axes_map,
        joystick() + rumble + create(effects=4) + count_effects(),
        touchscreen + create() + ioctl(EVENTS, READ, "E", 0x40 + _TOUCH_X, bytes(24)) + touch,
    ]


def joystick() -> bytes:
    """Declares two axes and a button."""
    return axis(0, 255) + axis(1, 255) + _button(_TRIGGER)


def enable(event_type: int) -> bytes:
    return _set_bit(_SET_EVENT_BIT, event_type)


def axis(code: int, maximum: int) -> bytes:
    limits = ioctl(_UINPUT, WRITE, "U", 4, struct.pack("<H2x6i", code, 0, 0, maximum, 0, 0, 0))
    return enable(_ABSOLUTE) + _set_bit(_SET_AXIS_BIT, code) + limits


def create(effects: int = 0) -> bytes:
    identity = struct.pack("<4H80sI", 3, 0x1234, 1, 1, b"device", effects)
    return ioctl(_UINPUT, WRITE, "U", 3, identity) + ioctl(_UINPUT, _NONE, "U", 1, b"")


def count_effects() -> bytes:
    return ioctl(EVENTS, READ, "E", 0x84, bytes(4))


def ioctl(file: int, direction: int, letter: str, number: int, data: bytes) -> bytes:
    return _call(file, _request(direction, letter, number, len(data)), 0, data)


def _button(code: int) -> bytes:
    return enable(_KEY) + _set_bit(_SET_KEY_BIT, code)


def _set_bit(number: int, bit: int) -> bytes:
    return _call(_UINPUT, _request(WRITE, "U", number, 4), bit, b"")


def _write(*events: tuple[int, int, int]) -> bytes:
    packed = (struct.pack("<16xHHi", *event) for event in (*events, (_SYNC, 0, 0)))
    return _call(_UINPUT, 0, 0, b"".join(packed))


def _request(direction: int, letter: str, number: int, size: int) -> int:
    return direction << 30 | size << 16 | ord(letter) << 8 | number


def _call(file: int, request: int, value: int, data: bytes) -> bytes:
    return struct.pack("<BIHH", file, request, value, len(data)) + data
