"""Requests for IPsec's states and policies. The structures are those of linux/xfrm.h."""

import socket
import struct

from kafl_fuzzer_horus.examples.seeds.netlink import CREATE, DUMP, REPLACE, attribute, message

_NEW_STATE, _DELETE_STATE, _GET_STATE, _NEW_POLICY, _DELETE_POLICY, _GET_POLICY = range(16, 22)
_NEW_EVENT, _MIGRATE = 30, 33
_AUTHENTICATION, _TEMPLATE, _REPLAY, _MIGRATION = 1, 5, 10, 17
_AH, _TUNNEL, _OUT, _UNLIMITED = 51, 1, 1, 2**64 - 1

HOST, _OTHER_HOST = (socket.inet_aton(f"127.0.0.{last}") + bytes(12) for last in (1, 2))
_SPI = (0x100).to_bytes(4)
_SELECTOR = HOST + HOST + struct.pack("<8xHBB12x", socket.AF_INET, 32, 32)
_ID = HOST + _SPI + struct.pack("B3x", _AH)
_STATE_ID = HOST + _SPI + struct.pack("<HBx", socket.AF_INET, _AH)


def requests() -> list[bytes]:
    """Add, list and delete a state and a policy; set a replay counter; move a tunnel."""
    counters = attribute(_REPLAY, struct.pack("<3I", 5, 5, 0))
    return [
        new_state() + list_states() + message(_DELETE_STATE, 0, _STATE_ID),
        new_policy() + message(_GET_POLICY, DUMP, b"") + message(_DELETE_POLICY, 0, _policy(_OUT)),
        new_state() + new_policy() + update_state(counters),
        new_state() + new_policy() + migrate(_OUT),
    ]


def new_state() -> bytes:
    settings = struct.pack("<44xIIHBB8x", 0, 1, socket.AF_INET, _TUNNEL, 32)
    algorithm = struct.pack("<64sI", b"hmac(sha256)", 256) + bytes(range(32))
    body = _SELECTOR + _ID + HOST + _lifetime(0) + settings
    return message(_NEW_STATE, CREATE, body + attribute(_AUTHENTICATION, algorithm))


def list_states(attributes: bytes = b"") -> bytes:
    return message(_GET_STATE, DUMP, attributes)


def update_state(attributes: bytes) -> bytes:
    return message(_NEW_EVENT, REPLACE, _STATE_ID + HOST + bytes(8) + attributes)


def new_policy(direction: int = _OUT, index: int = 0, seconds: int = 0) -> bytes:
    """It expires after `seconds`, unless that is 0."""
    body = _SELECTOR + _lifetime(seconds) + struct.pack("<32xIIB7x", 0, index, direction)
    template = _ID + struct.pack("<H2x16sIB3x3i", socket.AF_INET, HOST, 1, _TUNNEL, -1, -1, -1)
    return message(_NEW_POLICY, CREATE, body + attribute(_TEMPLATE, template))


def migrate(direction: int) -> bytes:
    settings = struct.pack("<BB2xIHH", _AH, _TUNNEL, 1, socket.AF_INET, socket.AF_INET)
    move = attribute(_MIGRATION, HOST + HOST + _OTHER_HOST + HOST + settings)
    return message(_MIGRATE, 0, _policy(direction) + move)


def _policy(direction: int) -> bytes:
    return _SELECTOR + struct.pack("<IB3x", 0, direction)


def _lifetime(seconds: int) -> bytes:
    return struct.pack("<8Q", *[_UNLIMITED] * 4, 0, seconds, 0, 0)
