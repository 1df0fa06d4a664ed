"""Re-opened bugs in the parsers of ASN.1 and of keys."""

from kafl_fuzzer_horus.examples.bugs.entry import before, instead, reopened, skip
from kafl_fuzzer_horus.examples.seeds import keys
from kafl_fuzzer_horus.examples.seeds.signed import algorithm, der, oid

_ASN1 = "lib/asn1_decoder.c"
_INTEGER, _BIT_STRING, _OCTETS, _OID, _TIME, _SEQUENCE, _SET = 2, 3, 4, 6, 0x17, 0x30, 0x31
_SIGNED_DATA = oid("1.2.840.113549.1.7.2")


@reopened(
    "pkcs7",
    "CVE-2016-0758",
    "KEYS: Fix ASN.1 indefinite length object parsing",
    skip(_ASN1, "asn1_find_indefinite_length", "if (len > datalen - dp)"),
)
def asn1_indefinite_length() -> bytes:
    """An algorithm's parameter of indefinite length holds an item that ends past the input."""
    parameter = bytes([_SEQUENCE, 0x80, _OCTETS, 4])
    digests = der(_SET, der(_SEQUENCE, oid("2.16.840.1.101.3.4.2.1"), parameter))
    return der(_SEQUENCE, _SIGNED_DATA, der(0xA0, der(_SEQUENCE, der(_INTEGER, b"\1"), digests)))


@reopened(
    "pkcs7",
    "2eb9eabf1e86",
    "KEYS: fix out-of-bounds read during ASN.1 parsing",
    skip(_ASN1, "asn1_ber_decoder", "\t\t\tif (unlikely(len > datalen - dp))"),
)
def asn1_short_length() -> bytes:
    """An object identifier is longer than the input."""
    return der(_SEQUENCE, bytes([_OID, 20, 42]))


@reopened(
    "pkcs7",
    "68a1fdbbf8bd",
    "pkcs7: Prevent NULL pointer dereference, since sinfo is not always set.",
    skip("crypto/asymmetric_keys/pkcs7_parser.c", "pkcs7_check_authattrs", "if (!sinfo)"),
)
def pkcs7_no_signer() -> bytes:
    """A message has a type, and no content."""
    return der(_SEQUENCE, _SIGNED_DATA)


@reopened(
    "keys",
    "0f30cbea005b",
    "X.509: reject invalid BIT STRING for subjectPublicKey",
    skip("crypto/asymmetric_keys/x509_cert_parser.c", "x509_extract_key_data", "if (vlen < 1"),
)
def x509_empty_key() -> bytes:
    """The public key lacks even the byte that counts its unused bits."""
    signed_by = algorithm("1.2.840.113549.1.1.11")
    name = der(_SEQUENCE, der(_SET, der(_SEQUENCE, oid("2.5.4.3"), der(0x0C, b"name"))))
    validity = der(_SEQUENCE, 2 * der(_TIME, b"200101000000Z"))
    key = der(_SEQUENCE, algorithm("1.2.840.113549.1.1.1"), der(_BIT_STRING))
    body = der(_SEQUENCE, der(_INTEGER, b"\1"), signed_by, name, validity, name, key)
    return keys.ASYMMETRIC + der(_SEQUENCE, body, signed_by, der(_BIT_STRING, b"\0\1"))


@reopened(
    "keys",
    "1997b3cb4217",
    "keys, dns: Fix missing size check of V1 server-list header",
    instead(
        "net/dns_resolver/dns_key.c",
        "dns_resolver_preparse",
        "if (datalen < sizeof(*v1))",
        "if (datalen <= sizeof(v1->hdr)) return -EINVAL;",
    ),
)
def dns_short_header() -> bytes:
    """A list of servers ends before its status."""
    return keys.DNS_RESOLVER + bytes([0, 0, 1, 0])


@reopened(
    "keys",
    "CVE-2017-13305",
    "KEYS: encrypted: fix buffer overread in valid_master_desc()",
    before(
        "security/keys/encrypted-keys/encrypted.c",
        "valid_master_desc",
        "if (!strncmp(new_desc, KEY_TRUSTED_PREFIX,",
        "if (memcmp(new_desc, KEY_TRUSTED_PREFIX, KEY_TRUSTED_PREFIX_LEN) &&"
        " memcmp(new_desc, KEY_USER_PREFIX, KEY_USER_PREFIX_LEN)) return -EINVAL;",
    ),
)
def encrypted_short_master() -> bytes:
    """The master key's name is shorter than the prefix that it is compared with."""
    return keys.ENCRYPTED + b"new x"
