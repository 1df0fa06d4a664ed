"""The descriptors of USB devices, as agent/large/harnesses/usb.c takes them."""

import struct

from kafl_fuzzer_horus.examples.seeds.hid import keyboard

_DEVICE, CONFIGURATION, _STRING, _INTERFACE, _ENDPOINT = range(1, 6)
ASSOCIATION, _BOS, _CAPABILITY, _HID, _REPORT, _CLASS_INTERFACE = 11, 15, 16, 0x21, 0x22, 0x24
_BULK, _INTERRUPT = 2, 3


def devices() -> list[bytes]:
    """A keyboard with a name, and a USB 2.1 modem with two interfaces."""
    report = keyboard()
    keys = (
        interface(0, 1, 3, 1, 1),
        descriptor(_HID, struct.pack("<HBBBH", 0x111, 0, 1, _REPORT, len(report))),
        _endpoint(0x81, _INTERRUPT, 8),
    )
    strings = (descriptor(_STRING, each) for each in (b"\x09\x04", "Keys".encode("utf-16-le")))
    modem = (
        descriptor(ASSOCIATION, bytes([0, 2, 2, 2, 1, 0])),
        interface(0, 1, 2, 2, 1),
        descriptor(_CLASS_INTERFACE, bytes([0, 0x10, 1])),  # header
        descriptor(_CLASS_INTERFACE, bytes([1, 0, 1])),  # call management
        descriptor(_CLASS_INTERFACE, bytes([2, 2])),  # abstract control
        descriptor(_CLASS_INTERFACE, bytes([6, 0, 1])),  # union
        _endpoint(0x83, _INTERRUPT, 16),
        interface(1, 2, 10, 0, 0),
        _endpoint(0x81, _BULK, 512),
        _endpoint(0x02, _BULK, 512),
    )
    return [
        device()
        + configuration(1, *keys)
        + answer(_REPORT, report)
        + b"".join(answer(_STRING, each) for each in strings),
        device(version=0x210) + configuration(2, *modem) + capabilities(count=1),
    ]


def device(version: int = 0x200, vendor: int = 0x1234, product: int = 1) -> bytes:
    fields = struct.pack("<H3xB3H4B", version, 64, vendor, product, 0x100, 0, 1, 0, 1)
    return answer(_DEVICE, descriptor(_DEVICE, fields))


def configuration(interfaces: int, *descriptors: bytes) -> bytes:
    rest = b"".join(descriptors)
    fields = struct.pack("<H5B", 9 + len(rest), interfaces, 1, 0, 0x80, 50)
    return answer(CONFIGURATION, descriptor(CONFIGURATION, fields) + rest)


def capabilities(count: int) -> bytes:
    """A BOS descriptor that announces `count`, and holds the USB 2.0 extension."""
    extension = descriptor(_CAPABILITY, struct.pack("<BI", 2, 2))
    return answer(_BOS, descriptor(_BOS, struct.pack("<HB", 5 + len(extension), count)) + extension)


def interface(number: int, endpoints: int, kind: int, subclass: int, protocol: int) -> bytes:
    return descriptor(_INTERFACE, bytes([number, 0, endpoints, kind, subclass, protocol, 0]))


def descriptor(kind: int, fields: bytes) -> bytes:
    return bytes([2 + len(fields), kind]) + fields


def answer(kind: int, data: bytes) -> bytes:
    return struct.pack("<BH", kind, len(data)) + data


def _endpoint(address: int, kind: int, packet_size: int) -> bytes:
    return descriptor(_ENDPOINT, struct.pack("<BBHB", address, kind, packet_size, 4))
