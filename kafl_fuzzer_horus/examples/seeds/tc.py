"""Traffic control on the loopback. The numbers are those of linux/pkt_sched.h."""

import struct

from kafl_fuzzer_horus.examples.seeds.netlink import (
    CREATE,
    DUMP,
    LOOPBACK,
    attribute,
    message,
    nested,
    text,
)

_NEW_QDISC, _GET_QDISC, _NEW_CLASS, _GET_CLASS = 36, 38, 40, 42
_ROOT, _TOP, _FIRST_CLASS, _LEAF = 0xFFFFFFFF, 0x10000, 0x10001, 0x20000
_OPTIONS = 2


def setups() -> list[bytes]:
    """Each discipline as its manual sets it up, and then a listing."""
    qdiscs, classes = (_request(kind, DUMP, 0, 0) for kind in (_GET_QDISC, _GET_CLASS))
    fifo = leaf("pfifo", attribute(_OPTIONS, struct.pack("<I", 100)))
    return [
        htb_with_class() + fifo + classes,
        root("qfq") + new_class("qfq", options(number(1, 10), number(2, 1514))) + fifo + classes,
        red(cell_log=10) + qdiscs,
    ]


def htb_with_class() -> bytes:
    """All packets go to the class."""
    rate = struct.pack("<BB6xI", 3, 1, 125_000)
    settings = attribute(2, struct.pack("<5I", 3, 10, _FIRST_CLASS & 0xFFFF, 0, 0))
    limits = attribute(1, rate + rate + struct.pack("<5I", 200_000, 200_000, 1500, 0, 0))
    return root("htb", options(settings)) + new_class("htb", options(limits))


def red(cell_log: int) -> bytes:
    parameters = struct.pack("<3I4B", 400_000, 30_000, 90_000, 5, 22, cell_log, 0)
    return root("red", options(attribute(1, parameters), attribute(2, bytes(256))))


def root(kind: str, settings: bytes = b"") -> bytes:
    return _request(_NEW_QDISC, CREATE, _TOP, _ROOT, text(1, kind) + settings)


def leaf(kind: str, settings: bytes = b"") -> bytes:
    return _request(_NEW_QDISC, CREATE, _LEAF, _FIRST_CLASS, text(1, kind) + settings)


def new_class(kind: str, settings: bytes) -> bytes:
    return _request(_NEW_CLASS, CREATE, _FIRST_CLASS, _TOP, text(1, kind) + settings)


def options(*attributes: bytes) -> bytes:
    return nested(_OPTIONS, *attributes)


def number(kind: int, value: int) -> bytes:
    return attribute(kind, struct.pack("<I", value))


def _request(kind: int, flags: int, handle: int, parent: int, attributes: bytes = b"") -> bytes:
    return message(kind, flags, struct.pack("<4xiII4x", LOOPBACK, handle, parent) + attributes)
