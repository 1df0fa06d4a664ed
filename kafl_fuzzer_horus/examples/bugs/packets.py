"""Re-opened bugs that packets from the network reach."""

from kafl_fuzzer_horus.examples.bugs.entry import instead, reopened, skip
from kafl_fuzzer_horus.examples.seeds.packets import (
    DCCP,
    RAS_START,
    bits,
    dccp_request,
    fragments,
    ras,
    registration,
)

_H323 = "net/netfilter/nf_conntrack_h323_asn1.c"


@reopened(
    "packets",
    "CVE-2014-2523",
    "netfilter: nf_conntrack_dccp: fix skb_header_pointer API usages",
    instead(
        "net/netfilter/nf_conntrack_proto_dccp.c",
        "nf_conntrack_dccp_packet",
        "dh = skb_header_pointer(",
        "dh = skb_header_pointer(skb, dataoff, sizeof(*dh), &dh);",
    ),
)
def dccp_split_header() -> bytes:
    """The header lies in two fragments, so it is copied, and onto a pointer."""
    return fragments(DCCP, dccp_request(), 8)


@reopened(
    "packets",
    "767146637efc",
    "netfilter: nf_conntrack_h323: Add protection for bmp length out of range",
    skip(_H323, "decode_seq", "if (bmp2_len > 32)"),
)
def h323_long_bitmap() -> bytes:
    """The IPv6 address of a GatekeeperRequest has 64 extensions."""
    address = bits("0 011 1") + bytes(16 + 2) + bits("0111111")
    return ras(bits("0 00000 0 0000") + RAS_START + address)


@reopened(
    "packets",
    "CVE-2007-3642",
    "[NETFILTER]: nf_conntrack_h323: add checking of out-of-range on choices' index values",
    skip(_H323, "decode_choice", "if (type >= f->lb)"),
)
def h323_choice_index() -> bytes:
    """A gateway registers a protocol by an index that only an extension may have."""
    gateway, one_protocol = bits("0 000100 0 10"), b"\1" + bits("0 1001 0 11")
    return ras(registration(gateway + one_protocol))
