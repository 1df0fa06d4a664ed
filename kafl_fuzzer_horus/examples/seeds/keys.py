"""Payloads for add_key(), each after the number that agent/large/user/keys.c gives its type."""

import struct

from kafl_fuzzer_horus.examples.seeds.signed import certificates

USER, LOGON, ENCRYPTED, DNS_RESOLVER, ASYMMETRIC = (bytes([number]) for number in range(5))


def payloads() -> list[bytes]:
    """One for each form that the kernel's documentation describes."""
    server = struct.pack("<4H4B", 2, 0, 0, 7003, 1, 1, 1, 1) + b"ns" + bytes([0, 10, 0, 0, 1])
    return [
        USER + b"a secret",
        ENCRYPTED + b"new default user:master 32",
        ENCRYPTED + b"load default user:master 32 " + b"5a" * (16 + 1 + 32 + 32),
        DNS_RESOLVER + b"10.0.0.1\0",
        DNS_RESOLVER + b"#dnserror=2\0",
        DNS_RESOLVER + bytes([0, 0, 1, 1, 1, 1]) + server,
        ASYMMETRIC + certificates()[0],
    ]
