"""Re-opened bugs in IPsec's netlink interface."""

import struct

from kafl_fuzzer_horus.examples.bugs.entry import instead, reopened, skip
from kafl_fuzzer_horus.examples.seeds import xfrm
from kafl_fuzzer_horus.examples.seeds.netlink import attribute

_USER = "net/xfrm/xfrm_user.c"
_EXTENDED_REPLAY, _ADDRESS_FILTER = 23, 26


@reopened(
    "xfrm",
    "CVE-2017-11600",
    "xfrm: policy: check policy direction value",
    skip("net/xfrm/xfrm_policy.c", "xfrm_migrate", "if (dir >= XFRM_POLICY_MAX)"),
)
def xfrm_migrate_direction() -> bytes:
    """There are only three directions."""
    return xfrm.migrate(direction=5)


@reopened(
    "xfrm",
    "CVE-2019-15666",
    "xfrm: policy: Fix out-of-bound array accesses in __xfrm_policy_unlink",
    instead(
        _USER,
        "verify_newpolicy_info",
        "if (p->index &&",
        "if (p->index && (p->index & XFRM_POLICY_MAX) != p->dir) return -EINVAL;",
    ),
)
def xfrm_policy_index() -> bytes:
    """Two bits of the index give the direction when it is checked, and three when it expires."""
    return xfrm.new_policy(direction=2, index=6, seconds=1)


@reopened(
    "xfrm",
    "CVE-2023-3772",
    "xfrm: add NULL check in xfrm_update_ae_params",
    instead(
        _USER,
        "xfrm_update_ae_params",
        "if (re && x->replay_esn",
        "if (re) { size_t size = xfrm_replay_state_esn_len(nla_data(re));"
        " memcpy(x->replay_esn, nla_data(re), size); memcpy(x->preplay_esn, nla_data(re), size); }",
    ),
)
def xfrm_replay_update() -> bytes:
    """Extended sequence numbers are set in a state that has none."""
    return xfrm.new_state() + xfrm.update_state(attribute(_EXTENDED_REPLAY, bytes(24)))


@reopened(
    "xfrm",
    "CVE-2023-39194",
    "net: xfrm: Fix xfrm_address_filter OOB read",
    skip(_USER, "xfrm_dump_sa", "if (filter->splen >"),
    # A later check, which hides the same read
    skip("include/net/xfrm.h", "addr_match", "if (prefixlen > 128)"),
)
def xfrm_filter_prefix() -> bytes:
    """A listing's filter matches a state's address, and its prefix is longer than any address."""
    wanted = bytes(16) + xfrm.HOST + struct.pack("<HBB", 2, 0, 255)
    return xfrm.new_state() + xfrm.list_states(attribute(_ADDRESS_FILTER, wanted))
