"""Batches for nf_tables. The numbers are those of linux/netfilter/nf_tables.h."""

import socket
import struct

from kafl_fuzzer_horus.examples.seeds.netlink import CREATE, DUMP, attribute, message, nested, text

_SUBSYSTEM, _BATCH_BEGIN, _BATCH_END = 10, 16, 17
_NEW_TABLE, _DELETE_TABLE, _NEW_CHAIN, _NEW_RULE, _GET_RULE = 0, 2, 3, 6, 7
_NEW_SET, _NEW_ELEMENTS = 9, 12
_ELEMENT, _OUTPUT_HOOK, _ACCEPT = 1, 3, 1
NETWORK_HEADER, _TRANSPORT_HEADER = 1, 2
_INTERVAL, _CONCATENATED, _WITH_EXPRESSION = 0x4, 0x80, 0x100
_REGISTER, _SECOND_WORD = 1, 9  # one of 16 bytes, and the register for its bytes 4 to 7
_TABLE = text(1, "filter")


def rulesets() -> list[bytes]:
    """Filter by port, by rate and state, by a set, and by a concatenation; list; delete."""
    host, port = socket.inet_aton("127.0.0.1"), (7).to_bytes(2)
    load_port = payload(_TRANSPORT_HEADER, 2, 2)
    load_host = payload(NETWORK_HEADER, 16, 4)
    accept = expression("immediate", _number(1, 0), nested(2, nested(2, _number(1, _ACCEPT))))
    state = expression("ct", _number(1, _REGISTER), _number(2, 0))
    counter = text(1, "counter"), nested(2)
    return [
        batch(rule(load_port, _equals(port), expression("counter"), accept)),
        _command(_GET_RULE, DUMP),
        batch(rule(state, _equals(struct.pack("<I", 8)), limit(rate=10), accept)),
        batch(
            new_set("hosts", 4, _number(3, _WITH_EXPRESSION), nested(17, *counter)),
            _element("hosts", nested(1, attribute(1, host))),
            rule(load_host, nested(_ELEMENT, *lookup("hosts")), accept),
        ),
        batch(
            new_set("services", 8, _number(3, _INTERVAL | _CONCATENATED), fields(4, 2)),
            _element("services", nested(1, attribute(1, host + port + bytes(2)))),
            rule(
                load_host,
                payload(_TRANSPORT_HEADER, 2, 2, _SECOND_WORD),
                nested(_ELEMENT, *lookup("services")),
            ),
        ),
        batch(rule(accept), _command(_DELETE_TABLE, 0, _TABLE)),
    ]


def batch(*commands: bytes) -> bytes:
    """Makes a table with a chain for outgoing packets, and then runs the commands."""
    header = struct.pack(">2xH", _SUBSYSTEM)
    hook = nested(4, _number(1, _OUTPUT_HOOK), _number(2, 0))
    return b"".join(
        [
            message(_BATCH_BEGIN, 0, header),
            _command(_NEW_TABLE, CREATE, _TABLE),
            _command(_NEW_CHAIN, CREATE, _TABLE, text(3, "output"), hook, text(7, "filter")),
            *commands,
            message(_BATCH_END, 0, header),
        ]
    )


def rule(*expressions: bytes) -> bytes:
    return _command(_NEW_RULE, CREATE, _TABLE, text(2, "output"), nested(4, *expressions))


def new_set(name: str, key_size: int, *more: bytes) -> bytes:
    identity = text(2, name), _number(10, sum(name.encode()))
    return _command(_NEW_SET, CREATE, _TABLE, *identity, _number(5, key_size), *more)


def fields(*sizes: int) -> bytes:
    """The description of a set whose key is a concatenation."""
    return nested(9, nested(2, *(nested(_ELEMENT, _number(1, size)) for size in sizes)))


def expression(name: str, *attributes: bytes) -> bytes:
    return nested(_ELEMENT, text(1, name), nested(2, *attributes))


def _equals(value: bytes) -> bytes:
    return expression("cmp", _number(1, _REGISTER), _number(2, 0), nested(3, attribute(1, value)))


def limit(rate: int) -> bytes:
    """Packets a second."""
    return expression("limit", attribute(1, rate.to_bytes(8)), attribute(2, (1).to_bytes(8)))


def lookup(name: str) -> tuple[bytes, bytes]:
    """The two attributes of the expression."""
    return text(1, "lookup"), nested(2, text(1, name), _number(2, _REGISTER))


def _number(kind: int, value: int) -> bytes:
    return attribute(kind, value.to_bytes(4))


def payload(base: int, offset: int, size: int, register: int = _REGISTER) -> bytes:
    values = enumerate((register, base, offset, size), 1)
    return expression("payload", *(_number(kind, value) for kind, value in values))


def _element(name: str, key: bytes) -> bytes:
    return _command(_NEW_ELEMENTS, CREATE, _TABLE, text(2, name), nested(3, nested(_ELEMENT, key)))


def _command(kind: int, flags: int, *attributes: bytes) -> bytes:
    family = struct.pack("B3x", socket.AF_INET)
    return message(_SUBSYSTEM << 8 | kind, flags, family + b"".join(attributes))
