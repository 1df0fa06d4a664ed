"""Requests for the kernel's routing socket, and the parts of any netlink message."""

import socket
import struct

SET_LINK, _GET_LINK, _NEW_ADDRESS, _NEW_ROUTE, _GET_ROUTE = 19, 18, 20, 24, 26
_REQUEST, _ACKNOWLEDGE, REPLACE, DUMP, CREATE = 0x1, 0x4, 0x100, 0x300, 0x400
_NESTED = 0x8000
LOOPBACK = 1


def requests() -> list[bytes]:
    """Bring the loopback up, give it an address and a route; list links and routes."""
    link = struct.pack("<2xHiII", 0, LOOPBACK, 1, 1)
    address = struct.pack("<4BI", socket.AF_INET, 24, 0, 0, LOOPBACK)
    route = struct.pack("<8BI", socket.AF_INET, 24, 0, 0, 254, 4, 253, 1, 0)
    local = attribute(2, bytes([10, 0, 0, 1]))
    next_hop = attribute(1, bytes([10, 0, 1, 0])) + attribute(4, struct.pack("<I", LOOPBACK))
    return [
        message(SET_LINK, 0, link + attribute(4, struct.pack("<I", 1500)))
        + message(_NEW_ADDRESS, CREATE, address + local)
        + message(_NEW_ROUTE, CREATE | _ACKNOWLEDGE, route + next_hop),
        message(_GET_LINK, DUMP, bytes(len(link))),
        message(_GET_ROUTE, 0, route + next_hop),
    ]


def message(kind: int, flags: int, body: bytes) -> bytes:
    return struct.pack("<IHH8x", 16 + len(body), kind, _REQUEST | flags) + body


def attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("<HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def nested(kind: int, *attributes: bytes) -> bytes:
    return attribute(_NESTED | kind, b"".join(attributes))


def text(kind: int, value: str) -> bytes:
    return attribute(kind, value.encode() + b"\0")
