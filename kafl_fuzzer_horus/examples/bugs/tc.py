"""Re-opened bugs in traffic control."""

import struct

from kafl_fuzzer_horus.examples.bugs.entry import reopened, skip
from kafl_fuzzer_horus.examples.seeds import tc
from kafl_fuzzer_horus.examples.seeds.netlink import LOOPBACK, SET_LINK, message

_MTU = 4


@reopened(
    "tc",
    "CVE-2023-31436",
    "net: sched: sch_qfq: prevent slab-out-of-bounds in qfq_activate_agg",
    skip("net/sched/sch_qfq.c", "qfq_change_class", "if (lmax < QFQ_MIN_LMAX"),
)
def qfq_large_mtu() -> bytes:
    """A class takes its largest packet from the device's MTU, which is huge."""
    link = message(SET_LINK, 0, struct.pack("<4xi8x", LOOPBACK) + tc.number(_MTU, 1 << 24))
    return link + tc.root("qfq") + tc.new_class("qfq", tc.options())


@reopened(
    "tc",
    "bd1248f1ddbc",
    "net: sched: prevent invalid Scell_log shift count",
    skip("include/net/red.h", "red_check_params", "if (Scell_log >= 32)"),
)
def red_cell_shift() -> bytes:
    """A logarithm is too large to shift by."""
    return tc.red(cell_log=40)


@reopened(
    "tc",
    "CVE-2022-47929",
    "net: sched: disallow noqueue for qdisc classes",
    skip("net/sched/sch_api.c", "qdisc_graft", "if (new && new->ops == &noqueue_qdisc_ops)"),
)
def noqueue_in_class() -> bytes:
    """A packet goes to a class whose discipline cannot take any."""
    return tc.htb_with_class() + tc.leaf("noqueue")
