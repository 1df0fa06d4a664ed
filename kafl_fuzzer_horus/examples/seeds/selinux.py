"""A binary SELinux policy of format version 33, with an entry in most of its tables."""

import struct

_MAGIC = 0xF97CFF8C
_VERSION = 33
_MLS = 1
_ALLOWED, _TRANSITION = 0x01, 0x10


def policies() -> list[bytes]:
    """One user, two roles, two types, and the `process` class that the kernel insists on."""
    level = _words(1) + _bitmap(0)
    span = _words(1) + level
    context = _words(1, 2, 1) + span
    constraint = _words(1, 1) + _words(4, 1, 1)
    symbols = [
        _table(_named("base", 1, 1, 1) + _named("transition", 1)),
        _table(
            _words(7, 4, 1, 2, 1, 1) + b"process" + b"base" + _named("dyntransition", 2)
            + constraint + _words(0) + _words(0, 0, 0, 0)
        ),
        _table(
            _named("object_r", 1, 0) + _bitmap(0) + _bitmap(0),
            _named("role", 2, 0) + _bitmap(0b10) + _bitmap(0b11),
        ),
        _table(_named("a_t", 1, 1, 0), _named("b_t", 2, 1, 0)),
        _table(_named("user", 1, 0) + _bitmap(0b11) + span + level),
        _table(_words(1, 1, 4) + b"flag"),
        _table(_named("s0", 0) + _words(1) + _bitmap(1)),
        _table(_named("c0", 1, 0)),
    ]  # fmt: skip
    rules = {
        "access": _list(_rule(_ALLOWED, 3)),
        "conditional": _list(
            _words(1) + _list(_words(1, 1)) + _list(_rule(_TRANSITION, 2)) + _list()
        ),
        "role transitions": _list(_words(2, 1, 2, 1)),
        "role changes": _list(_words(2, 1)),
        "name transitions": _list(_named("name") + _words(1, 1) + _list(_bitmap(1) + _words(2))),
    }
    objects = {
        "initial": _list(_words(1) + context),
        "file systems": _list(),
        "ports": _list(_words(6, 80, 80) + context),
        "interfaces": _list(),
        "IPv4 nodes": _list(),
        "labelling": _list(_words(1) + _named("ext4") + context),
        "IPv6 nodes": _list(),
        "InfiniBand keys": _list(),
        "InfiniBand ports": _list(),
    }
    header = (
        _words(_MAGIC) + _named("SE Linux") + _words(_VERSION, _MLS, len(symbols), len(objects))
    )
    capabilities, permissive_types = _bitmap(1), _bitmap(0)
    paths = _list(_named("proc") + _list(_named("/") + _words(0) + context))
    range_transitions = _list(_words(1, 2, 1) + span)
    type_attributes = _bitmap(0b01) + _bitmap(0b10)
    parts = [header, capabilities, permissive_types, *symbols, *rules.values(), *objects.values()]
    return [b"".join([*parts, paths, range_transitions, type_attributes])]


def _words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def _named(name: str, *fields: int) -> bytes:
    return _words(len(name), *fields) + name.encode()


def _list(*entries: bytes) -> bytes:
    return _words(len(entries)) + b"".join(entries)


def _table(*entries: bytes) -> bytes:
    return _words(len(entries)) + _list(*entries)


def _bitmap(bits: int) -> bytes:
    return _words(64, 64) + _list(struct.pack("<IQ", 0, bits)) if bits else _words(64, 0, 0)


def _rule(kind: int, value: int) -> bytes:
    return struct.pack("<4HI", 1, 2, 1, kind, value)
