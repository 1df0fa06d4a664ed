"""IP packets for the host of agent/large/user/packets.c."""

import socket
import struct

_PEER, _HOST = socket.inet_aton("10.0.0.2"), socket.inet_aton("10.0.0.1")
_PEER_PORT, _ECHO_PORT, _STREAM_PORT, _RAS_PORT = 40000, 7, 80, 1719
_ICMP, _TCP, _UDP, DCCP = 1, 6, 17, 33
_MORE_FRAGMENTS = 0x2000

# What every RAS request starts with, once its kind and its options are told
RAS_START = (1).to_bytes(2) + bytes([6, 0, 8, 0x91, 0x4A, 0, 4])
RAS_ADDRESS = b"\0" + _PEER + _RAS_PORT.to_bytes(2)


def traffic() -> list[bytes]:
    """One exchange for each protocol that the host handles, and a datagram in two fragments."""
    ping = struct.pack(">BBHHH", 8, 0, 0, 1, 1) + b"ping"
    options = bytes([2, 4, 5, 0xB4, 4, 2, 1, 1, 1, 3, 3, 7])
    syn = struct.pack(">HHIIBBH4x", _PEER_PORT, _STREAM_PORT, 1, 0, 8 << 4, 2, 8192) + options
    record_route = bytes([7, 7, 4, 0, 0, 0, 0, 0])
    discovery = bits("0 00000 0 0000") + RAS_START + RAS_ADDRESS + bits("0 000001 00 00")
    return [
        packet(_ICMP, _with_checksum(ping, 2), options=record_route),
        packet(_TCP, _with_checksum(syn, 16, _pseudo_header(_TCP, syn))),
        packet(_UDP, _datagram(_ECHO_PORT, b"hello")),
        fragments(_UDP, _datagram(_ECHO_PORT, bytes(range(40))), 24),
        packet(DCCP, dccp_request()),
        ras(discovery),
        ras(registration(bits("0 000001 00 00"))),
    ]


def dccp_request() -> bytes:
    header = struct.pack(">HHBBHBx6sI", _PEER_PORT, 5001, 5, 0, 0, 1, (1).to_bytes(6), 42)
    return _with_checksum(header, 6, _pseudo_header(DCCP, header))


def registration(terminal_type: bytes) -> bytes:
    """H.225's RegistrationRequest, up to its terminalType."""
    one_address = b"\1" + RAS_ADDRESS
    return bits("0 00011 0 000") + RAS_START + bits("0") + 2 * one_address + terminal_type


def ras(request: bytes) -> bytes:
    """Zeros stand for the rest of the request, which the helper does not need."""
    return packet(_UDP, _datagram(_RAS_PORT, request + bytes(16)))


def bits(digits: str) -> bytes:
    """Fields of ASN.1's packed encoding, filled up to whole bytes."""
    digits = digits.replace(" ", "")
    size = (len(digits) + 7) // 8
    return int(digits.ljust(8 * size, "0"), 2).to_bytes(size)


def fragments(protocol: int, payload: bytes, first_size: int) -> bytes:
    first = packet(protocol, payload[:first_size], fragment=_MORE_FRAGMENTS)
    return first + packet(protocol, payload[first_size:], fragment=first_size // 8)


def packet(protocol: int, payload: bytes, *, fragment: int = 0, options: bytes = b"") -> bytes:
    """With the size before it that the harness wants."""
    header_size = 20 + len(options)
    size = header_size + len(payload)
    header = struct.pack(">BxHHHBB2x", 0x40 | header_size // 4, size, 1, fragment, 64, protocol)
    return struct.pack("<H", size) + _with_checksum(header + _PEER + _HOST + options, 10) + payload


def _datagram(port: int, payload: bytes) -> bytes:
    datagram = struct.pack(">HHH2x", _PEER_PORT, port, 8 + len(payload)) + payload
    return _with_checksum(datagram, 6, _pseudo_header(_UDP, datagram))


def _pseudo_header(protocol: int, payload: bytes) -> bytes:
    return _PEER + _HOST + struct.pack(">HH", protocol, len(payload))


def _with_checksum(data: bytes, offset: int, also_covered: bytes = b"") -> bytes:
    covered = also_covered + data + bytes(len(data) % 2)
    checksum = -int.from_bytes(covered) % 0xFFFF
    return data[:offset] + checksum.to_bytes(2) + data[offset + 2 :]
