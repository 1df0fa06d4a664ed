"""Sessions with ipset. The numbers are those of linux/netfilter/ipset/ip_set.h."""

import socket
import struct

from kafl_fuzzer_horus.examples.seeds.netlink import DUMP, attribute, message, nested, text

_SUBSYSTEM, _PROTOCOL, _REVISION = 6, 7, 3
_CREATE, _DESTROY, _FLUSH, _LIST, ADD, _DELETE, TEST = 2, 3, 4, 7, 9, 10, 11
IP, IP_TO, _CIDR, _TIMEOUT, _LINE, HASH_SIZE, _ELEMENTS_MAX = 1, 2, 3, 6, 9, 18, 19
_DATA, _BIG_ENDIAN = 7, 0x4000


def sessions() -> list[bytes]:
    """For each kind of set: create it, add to it, test, list, delete, and destroy it."""
    host = address(IP, "10.0.0.5")
    uses = [
        entry(ADD, host, line(1)),
        entry(ADD, address(IP, "10.0.0.16"), prefix(30), line(2)),
        entry(ADD, address(IP, "10.0.0.32"), address(IP_TO, "10.0.0.35"), line(3)),
        entry(TEST, host),
        _command(_LIST, flags=DUMP),
        entry(_DELETE, host),
        _command(_FLUSH),
        _command(_DESTROY),
    ]
    sets = [
        create("bitmap:ip", address(IP, "10.0.0.0"), address(IP_TO, "10.0.0.255")),
        create("hash:ip", number(HASH_SIZE, 64), number(_ELEMENTS_MAX, 256), number(_TIMEOUT, 60)),
    ]
    return [each + b"".join(uses) for each in sets]


def create(kind: str, *options: bytes) -> bytes:
    version = attribute(4, bytes([_REVISION])), attribute(5, bytes([socket.AF_INET]))
    return _command(_CREATE, text(3, kind), *version, nested(_DATA, *options))


def entry(command: int, *attributes: bytes) -> bytes:
    return _command(command, nested(_DATA, *attributes))


def address(kind: int, dotted: str) -> bytes:
    return nested(kind, attribute(_BIG_ENDIAN | 1, socket.inet_aton(dotted)))


def prefix(bits: int) -> bytes:
    return attribute(_CIDR, bytes([bits]))


def line(count: int) -> bytes:
    """Where the command is in the file that `ipset restore` reads."""
    return attribute(_LINE, struct.pack("<I", count))


def number(kind: int, value: int) -> bytes:
    return attribute(_BIG_ENDIAN | kind, value.to_bytes(4))


def _command(kind: int, *attributes: bytes, flags: int = 0) -> bytes:
    start = struct.pack("B3x", socket.AF_INET) + attribute(1, bytes([_PROTOCOL])) + text(2, "set")
    return message(_SUBSYSTEM << 8 | kind, flags, start + b"".join(attributes))
