"""Re-opened bugs in nf_tables."""

from kafl_fuzzer_horus.examples.bugs.entry import before, instead, reopened, skip
from kafl_fuzzer_horus.examples.seeds.netlink import nested
from kafl_fuzzer_horus.examples.seeds.nftables import (
    NETWORK_HEADER,
    batch,
    fields,
    limit,
    lookup,
    new_set,
    payload,
    rule,
)

_API = "net/netfilter/nf_tables_api.c"
_SET_EXPRESSION = 17


@reopened(
    "nftables",
    "CVE-2022-1972",
    "netfilter: nf_tables: sanitize nft_set_desc_concat_parse()",
    skip(_API, "nft_set_desc_concat_parse", "if (desc->field_count >="),
)
def nft_many_fields() -> bytes:
    """A set's key has more fields than the 16 that there is room for."""
    return batch(new_set("set", 64, fields(*[4] * 17)))


@reopened(
    "nftables",
    "CVE-2022-1015",
    "netfilter: nf_tables: validate registers coming from userspace.",
    instead(
        _API, "nft_parse_register", "switch (reg)", "*preg = reg <= NFT_REG_4 ? reg * 4 : reg - 4;"
    ),
)
def nft_register_wraps() -> bytes:
    """The register's offset and the value's size add up to 2**32, and a packet meets the rule."""
    size = 64
    word = (2**32 - size) // 4
    return batch(rule(payload(NETWORK_HEADER, 0, size, register=word + 4)))


@reopened(
    "nftables",
    "CVE-2021-46915",
    "netfilter: nft_limit: avoid possible divide error in nft_limit_init",
    instead(
        "net/netfilter/nft_limit.c",
        "nft_limit_init",
        "if (pkts) {",
        "tokens = pkts ? div_u64(priv->nsecs, priv->rate) * priv->burst"
        " : div_u64(priv->nsecs * rate_with_burst, priv->rate);",
    ),
)
def nft_limit_divide() -> bytes:
    """The rate is not zero, but its lower half is."""
    return batch(rule(limit(rate=1 << 32)))


@reopened(
    "nftables",
    "CVE-2022-32250",
    "netfilter: nf_tables: disallow non-stateful expression in sets earlier",
    skip(_API, "nft_expr_init", "if (!(expr_info.ops->type->flags & NFT_EXPR_STATEFUL))"),
    before(
        _API,
        "nft_set_elem_expr_alloc",
        "if (expr->ops->type->flags & NFT_EXPR_GC)",
        "if (!(expr->ops->type->flags & NFT_EXPR_STATEFUL)) goto err_set_elem_expr;",
    ),
)
def nft_stateless_in_set() -> bytes:
    """A lookup that is refused stays bound to its set, where the next one finds it freed."""
    refused = new_set("other", 4, nested(_SET_EXPRESSION, *lookup("set")))
    return batch(new_set("set", 4), refused, refused)
