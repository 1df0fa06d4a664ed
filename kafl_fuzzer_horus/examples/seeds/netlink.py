"""Requests for the kernel's routing socket."""

import socket
import struct

_SET_LINK, _GET_LINK, _NEW_ADDRESS, _NEW_ROUTE, _GET_ROUTE = 19, 18, 20, 24, 26
_REQUEST, _ACKNOWLEDGE, _DUMP, _CREATE = 0x1, 0x4, 0x300, 0x400
_LOOPBACK = 1


def requests() -> list[bytes]:
    """Bring the loopback up, give it an address and a route; list links and routes."""
    link = struct.pack("<2xHiII", 0, _LOOPBACK, 1, 1)
    address = struct.pack("<4BI", socket.AF_INET, 24, 0, 0, _LOOPBACK)
    route = struct.pack("<8BI", socket.AF_INET, 24, 0, 0, 254, 4, 253, 1, 0)
    local = _attribute(2, bytes([10, 0, 0, 1]))
    next_hop = _attribute(1, bytes([10, 0, 1, 0])) + _attribute(4, struct.pack("<I", _LOOPBACK))
    return [
        _message(_SET_LINK, 0, link + _attribute(4, struct.pack("<I", 1500)))
        + _message(_NEW_ADDRESS, _CREATE, address + local)
        + _message(_NEW_ROUTE, _CREATE | _ACKNOWLEDGE, route + next_hop),
        _message(_GET_LINK, _DUMP, bytes(len(link))),
        _message(_GET_ROUTE, 0, route + next_hop),
    ]


def _message(kind: int, flags: int, body: bytes) -> bytes:
    return struct.pack("<IHH8x", 16 + len(body), kind, _REQUEST | flags) + body


def _attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("<HH", 4 + len(value), kind) + value
