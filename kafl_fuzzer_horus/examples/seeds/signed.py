"""An X.509 certificate, and a PE image that is signed with it."""

import datetime
import hashlib
import struct

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

_SHA256 = "2.16.840.1.101.3.4.2.1"
_RSA = "1.2.840.113549.1.1.1"
_SIGNED_DATA = "1.2.840.113549.1.7.2"
_CONTENT_TYPE = "1.2.840.113549.1.9.3"
_MESSAGE_DIGEST = "1.2.840.113549.1.9.4"
_INDIRECT_DATA = "1.3.6.1.4.1.311.2.1.4"
_OPUS_INFO = "1.3.6.1.4.1.311.2.1.12"
_PE_IMAGE_DATA = "1.3.6.1.4.1.311.2.1.15"

_INTEGER, _OCTETS, _NULL, _OID, _SEQUENCE, _SET, _FIELD_0 = 0x02, 0x04, 0x05, 0x06, 0x30, 0x31, 0xA0


def certificates() -> list[bytes]:
    """One that is not self-signed, so that parsing it takes no slow RSA operation."""
    return [_certificate().public_bytes(serialization.Encoding.DER)]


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


def _key() -> rsa.RSAPrivateKey:
    """Made of two Mersenne primes: never secret, always the same."""
    p, q, e = 2**607 - 1, 2**521 - 1, 65537
    d = pow(e, -1, (p - 1) * (q - 1))
    public = rsa.RSAPublicNumbers(e, p * q)
    return rsa.RSAPrivateNumbers(
        p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public
    ).private_key()


def _certificate() -> x509.Certificate:
    key = _key()
    return (
        x509.CertificateBuilder()
        .issuer_name(x509.Name.from_rfc4514_string("CN=Issuer,O=Horus"))
        .subject_name(x509.Name.from_rfc4514_string("CN=Subject,O=Horus"))
        .public_key(key.public_key())
        .serial_number(0x1234)
        .not_valid_before(datetime.datetime(2020, 1, 1))
        .not_valid_after(datetime.datetime(2060, 1, 1))
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier(b"subject"), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier(b"issuer", None, None), critical=False)
        .sign(key, hashes.SHA256())
    )


def _authenticode(image_digest: bytes) -> bytes:
    certificate = _certificate()
    version = _der(_INTEGER, b"\1")
    content = _der(_SEQUENCE, _oid(_PE_IMAGE_DATA), _der(_SEQUENCE))
    content += _der(_SEQUENCE, _algorithm(_SHA256), _der(_OCTETS, image_digest))
    attributes = [
        _der(_SEQUENCE, _oid(name), _der(_SET, value))
        for name, value in [
            (_OPUS_INFO, _der(_SEQUENCE)),
            (_CONTENT_TYPE, _oid(_INDIRECT_DATA)),
            (_MESSAGE_DIGEST, _der(_OCTETS, hashlib.sha256(content).digest())),
        ]
    ]
    serial = _der(_INTEGER, certificate.serial_number.to_bytes(2))
    signer = _der(
        _SEQUENCE,
        version,
        _der(_SEQUENCE, certificate.issuer.public_bytes(), serial),
        _algorithm(_SHA256),
        _der(_FIELD_0, *attributes),
        _algorithm(_RSA),
        _der(_OCTETS, _key().sign(_der(_SET, *attributes), padding.PKCS1v15(), hashes.SHA256())),
    )
    signed_data = _der(
        _SEQUENCE,
        version,
        _der(_SET, _algorithm(_SHA256)),
        _der(_SEQUENCE, _oid(_INDIRECT_DATA), _der(_FIELD_0, _der(_SEQUENCE, content))),
        _der(_FIELD_0, *certificates()),
        _der(_SET, signer),
    )
    return _der(_SEQUENCE, _oid(_SIGNED_DATA), _der(_FIELD_0, signed_data))


def _algorithm(name: str) -> bytes:
    return _der(_SEQUENCE, _oid(name), _der(_NULL))


def _oid(dotted: str) -> bytes:
    first, second, *rest = map(int, dotted.split("."))
    encoded = bytearray()
    for arc in (40 * first + second, *rest):
        encoded += bytes(0x80 | arc >> shift & 0x7F for shift in (21, 14, 7) if arc >> shift)
        encoded.append(arc & 0x7F)
    return _der(_OID, bytes(encoded))


def _der(tag: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    length = len(content).to_bytes(1 if len(content) < 0x100 else 2)
    if len(content) >= 0x80:
        length = bytes([0x80 | len(length)]) + length
    return bytes([tag]) + length + content
