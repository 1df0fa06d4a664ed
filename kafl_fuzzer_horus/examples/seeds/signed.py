"""An X.509 certificate, and a PKCS#7 message and a PE image that are signed with it."""

import hashlib
import struct

_SHA256 = "2.16.840.1.101.3.4.2.1"
_RSA = "1.2.840.113549.1.1.1"
_SHA256_WITH_RSA = "1.2.840.113549.1.1.11"
_SIGNED_DATA = "1.2.840.113549.1.7.2"
_CONTENT_TYPE = "1.2.840.113549.1.9.3"
_MESSAGE_DIGEST = "1.2.840.113549.1.9.4"
_INDIRECT_DATA = "1.3.6.1.4.1.311.2.1.4"
_OPUS_INFO = "1.3.6.1.4.1.311.2.1.12"
_PE_IMAGE_DATA = "1.3.6.1.4.1.311.2.1.15"
_ORGANIZATION, _COMMON_NAME = "2.5.4.10", "2.5.4.3"
_BASIC_CONSTRAINTS, _SUBJECT_KEY_ID, _AUTHORITY_KEY_ID = "2.5.29.19", "2.5.29.14", "2.5.29.35"

_BOOLEAN, _INTEGER, _BITS, _OCTETS, _NULL, _OID = range(1, 7)
_UTF8, _UTC_TIME, _GENERALIZED_TIME, _SEQUENCE, _SET = 0x0C, 0x17, 0x18, 0x30, 0x31
_PRIMITIVE_0, _FIELD_0, _FIELD_3 = 0x80, 0xA0, 0xA3

_SERIAL = 0x1234
# An RSA key of two Mersenne primes: never secret, always the same.
_P, _Q, _E = 2**607 - 1, 2**521 - 1, 65537


def certificates() -> list[bytes]:
    """One that is not self-signed, so that parsing it takes no slow RSA operation."""
    key = der(_SEQUENCE, _integer(_P * _Q), _integer(_E))
    extensions = [
        der(_SEQUENCE, oid(name), critical, der(_OCTETS, value))
        for name, critical, value in [
            (_BASIC_CONSTRAINTS, der(_BOOLEAN, b"\xff"), der(_SEQUENCE)),
            (_SUBJECT_KEY_ID, b"", der(_OCTETS, b"subject")),
            (_AUTHORITY_KEY_ID, b"", der(_SEQUENCE, der(_PRIMITIVE_0, b"issuer"))),
        ]
    ]
    validity = der(_UTC_TIME, b"200101000000Z"), der(_GENERALIZED_TIME, b"20600101000000Z")
    body = der(
        _SEQUENCE,
        der(_FIELD_0, _integer(2)),  # version 3
        _integer(_SERIAL),
        algorithm(_SHA256_WITH_RSA),
        _name(b"Issuer"),
        der(_SEQUENCE, *validity),
        _name(b"Subject"),
        der(_SEQUENCE, algorithm(_RSA), der(_BITS, b"\0", key)),
        der(_FIELD_3, der(_SEQUENCE, *extensions)),
    )
    return [der(_SEQUENCE, body, algorithm(_SHA256_WITH_RSA), der(_BITS, b"\0", _sign(body)))]


def pkcs7_messages() -> list[bytes]:
    """An Authenticode signature, which has a certificate and authenticated attributes."""
    return [_authenticode(hashlib.sha256().digest())]


def pe_images() -> list[bytes]:
    """A PE32+ image with one section and an Authenticode signature."""
    section = b"\x31\xc0\xc3".ljust(16, b"\0")
    header_size = 64 + 24 + 112 + 5 * 8 + 40

    def headers(signature_size: int) -> bytes:
        return b"".join(
            [
                struct.pack("<2s58xI", b"MZ", 64),
                struct.pack("<4sHH12xHH", b"PE", 0x8664, 1, 112 + 5 * 8, 0x22),
                struct.pack("<H58xI44xI", 0x20B, header_size, 5),
                struct.pack("<32xII", header_size + len(section), signature_size),
                struct.pack("<8s8xII16x", b".text", len(section), header_size),
            ]
        )

    signature = _authenticode(hashlib.sha256(section).digest())
    signature = struct.pack("<IHH", 8 + len(signature), 0x200, 2) + signature
    signature += bytes(-len(signature) % 8)
    return [headers(len(signature)) + section + signature]


def _authenticode(image_digest: bytes) -> bytes:
    version = _integer(1)
    content = der(_SEQUENCE, oid(_PE_IMAGE_DATA), der(_SEQUENCE))
    content += der(_SEQUENCE, algorithm(_SHA256), der(_OCTETS, image_digest))
    attributes = [
        der(_SEQUENCE, oid(name), der(_SET, value))
        for name, value in [
            (_OPUS_INFO, der(_SEQUENCE)),
            (_CONTENT_TYPE, oid(_INDIRECT_DATA)),
            (_MESSAGE_DIGEST, der(_OCTETS, hashlib.sha256(content).digest())),
        ]
    ]
    signer = der(
        _SEQUENCE,
        version,
        der(_SEQUENCE, _name(b"Issuer"), _integer(_SERIAL)),
        algorithm(_SHA256),
        der(_FIELD_0, *attributes),
        algorithm(_RSA),
        der(_OCTETS, _sign(der(_SET, *attributes))),
    )
    signed_data = der(
        _SEQUENCE,
        version,
        der(_SET, algorithm(_SHA256)),
        der(_SEQUENCE, oid(_INDIRECT_DATA), der(_FIELD_0, der(_SEQUENCE, content))),
        der(_FIELD_0, *certificates()),
        der(_SET, signer),
    )
    return der(_SEQUENCE, oid(_SIGNED_DATA), der(_FIELD_0, signed_data))


def _sign(message: bytes) -> bytes:
    """With SHA-256 and the padding of PKCS #1 v1.5."""
    digest = der(_SEQUENCE, algorithm(_SHA256), der(_OCTETS, hashlib.sha256(message).digest()))
    size = ((_P * _Q).bit_length() + 7) // 8
    padded = b"\0\1" + (b"\0" + digest).rjust(size - 2, b"\xff")
    return pow(int.from_bytes(padded), pow(_E, -1, (_P - 1) * (_Q - 1)), _P * _Q).to_bytes(size)


def _name(common_name: bytes) -> bytes:
    parts = [
        der(_SET, der(_SEQUENCE, oid(kind), der(_UTF8, text)))
        for kind, text in [(_ORGANIZATION, b"Horus"), (_COMMON_NAME, common_name)]
    ]
    return der(_SEQUENCE, *parts)


def _integer(value: int) -> bytes:
    return der(_INTEGER, value.to_bytes(value.bit_length() // 8 + 1))


def algorithm(name: str) -> bytes:
    return der(_SEQUENCE, oid(name), der(_NULL))


def oid(dotted: str) -> bytes:
    first, second, *rest = map(int, dotted.split("."))
    encoded = bytearray()
    for arc in (40 * first + second, *rest):
        encoded += bytes(0x80 | arc >> shift & 0x7F for shift in (21, 14, 7) if arc >> shift)
        encoded.append(arc & 0x7F)
    return der(_OID, bytes(encoded))


def der(tag: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    length = len(content).to_bytes(1 if len(content) < 0x100 else 2)
    if len(content) >= 0x80:
        length = bytes([0x80 | len(length)]) + length
    return bytes([tag]) + length + content
