"""Re-opened bugs in ipset."""

from kafl_fuzzer_horus.examples.bugs.entry import before, instead, reopened
from kafl_fuzzer_horus.examples.seeds.ipset import (
    ADD,
    HASH_SIZE,
    IP,
    IP_TO,
    TEST,
    address,
    create,
    entry,
    line,
    number,
    prefix,
)

_FOLDER = "net/netfilter/ipset"


@reopened(
    "ipset",
    "CVE-2024-53141",
    "netfilter: ipset: add missing range check in bitmap_ip_uadt",
    instead(
        f"{_FOLDER}/ip_set_bitmap_ip.c",
        "bitmap_ip_uadt",
        "if (ip < map->first_ip || ip_to >",
        "if ((tb[IPSET_ATTR_IP_TO] && ip < map->first_ip) || ip_to > map->last_ip)"
        " return -IPSET_ERR_BITMAP_RANGE;",
    ),
)
def ipset_prefix_below_range() -> bytes:
    """An address is in the bitmap's range, but its network starts far below."""
    last = "10.0.255.255"
    bitmap = create("bitmap:ip", address(IP, last), address(IP_TO, last))
    return bitmap + entry(ADD, address(IP, last), prefix(16))


@reopened(
    "ipset",
    "5c8193f568ae",
    "netfilter: ipset: fix shift-out-of-bounds in htable_bits()",
    before(
        f"{_FOLDER}/ip_set_hash_gen.h",
        "IPSET_TOKEN",
        "hsize = htable_size(hbits);",
        "if (jhash_size(hbits) != hashsize) hbits = fls(hashsize);",
    ),
)
def ipset_hash_size() -> bytes:
    """The size of a hash table rounds up to 2**32."""
    return create("hash:ip", number(HASH_SIZE, 2**31 + 1))


@reopened(
    "ipset",
    "22dad713b8a5",
    "netfilter: ipset: avoid null deref when IPSET_ATTR_LINENO is present",
    instead(
        f"{_FOLDER}/ip_set_core.c",
        "ip_set_utest",
        "ret = set->variant->uadt(",
        "ret = set->variant->uadt(set, tb, IPSET_TEST, NULL, 0, 0);",
    ),
)
def ipset_test_with_line() -> bytes:
    """A test comes with a line number."""
    return create("hash:ip") + entry(TEST, address(IP, "10.0.0.1"), line(1))
