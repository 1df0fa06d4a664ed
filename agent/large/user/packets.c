// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Receives IP packets as the host 10.0.0.1, which tracks connections, has the conntrack helper for
 * H.323's RAS, and listens on a TCP and a UDP port. Each packet follows its size, as a u16.
 */
#include "network.h"

#include <linux/if_tun.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#define HOST 0x0a000001
#define STREAM_PORT 80
#define RAS_PORT 1719

static int tunnel;

/* The netlink messages that load the ruleset. */
static uint32_t batch[256];
static size_t batch_words;

static void *append(const void *data, size_t size)
{
	void *start = memcpy(batch + batch_words, data, size);

	batch_words += NLA_ALIGN(size) / sizeof(*batch);
	return start;
}

static size_t bytes_since(const void *start)
{
	return (const char *)(batch + batch_words) - (const char *)start;
}

static struct nlmsghdr *begin_message(uint16_t type, uint16_t flags)
{
	const struct nfgenmsg family = {NFPROTO_IPV4, NFNETLINK_V0, htons(NFNL_SUBSYS_NFTABLES)};
	const struct nlmsghdr header = {.nlmsg_len = sizeof(header) + sizeof(family),
					.nlmsg_type = type,
					.nlmsg_flags = NLM_F_REQUEST | flags};
	struct nlmsghdr *start = append(&header, sizeof(header));

	append(&family, sizeof(family));
	return start;
}

static struct nlattr *put(uint16_t type, const void *value, size_t size)
{
	struct nlattr *start = append(&(struct nlattr){NLA_HDRLEN + size, type}, NLA_HDRLEN);

	append(value, size);
	return start;
}

static void put_text(uint16_t type, const char *text)
{
	put(type, text, strlen(text) + 1);
}

static void put_number(uint16_t type, uint32_t number)
{
	put(type, &(uint32_t){htonl(number)}, sizeof(number));
}

/* Each of these takes a block, which puts the content. */
#define CREATE(command)                                                                            \
	for (struct nlmsghdr *message =                                                            \
		     begin_message(NFNL_SUBSYS_NFTABLES << 8 | (command), NLM_F_CREATE);           \
	     message; message->nlmsg_len = bytes_since(message), message = NULL)
#define NEST(type)                                                                                 \
	for (struct nlattr *nest = put(NLA_F_NESTED | (type), "", 0); nest;                        \
	     nest->nla_len = bytes_since(nest), nest = NULL)
#define EXPRESSION(name)                                                                           \
	NEST(NFTA_LIST_ELEM) if (put_text(NFTA_EXPR_NAME, name), 1) NEST(NFTA_EXPR_DATA)

/* th dport 1719 ct helper set "ras" */
static void put_rule(void)
{
	EXPRESSION("payload")
	{
		put_number(NFTA_PAYLOAD_DREG, NFT_REG_1);
		put_number(NFTA_PAYLOAD_BASE, NFT_PAYLOAD_TRANSPORT_HEADER);
		put_number(NFTA_PAYLOAD_OFFSET, sizeof(uint16_t));
		put_number(NFTA_PAYLOAD_LEN, sizeof(uint16_t));
	}
	EXPRESSION("cmp")
	{
		put_number(NFTA_CMP_SREG, NFT_REG_1);
		put_number(NFTA_CMP_OP, NFT_CMP_EQ);
		NEST(NFTA_CMP_DATA)
		{
			put(NFTA_DATA_VALUE, &(uint16_t){htons(RAS_PORT)}, sizeof(uint16_t));
		}
	}
	EXPRESSION("objref")
	{
		put_number(NFTA_OBJREF_IMM_TYPE, NFT_OBJECT_CT_HELPER);
		put_text(NFTA_OBJREF_IMM_NAME, "ras");
	}
}

static void put_ruleset(void)
{
	CREATE(NFT_MSG_NEWTABLE)
	{
		put_text(NFTA_TABLE_NAME, "filter");
	}
	CREATE(NFT_MSG_NEWOBJ)
	{
		put_text(NFTA_OBJ_TABLE, "filter");
		put_text(NFTA_OBJ_NAME, "ras");
		put_number(NFTA_OBJ_TYPE, NFT_OBJECT_CT_HELPER);
		NEST(NFTA_OBJ_DATA)
		{
			put_text(NFTA_CT_HELPER_NAME, "RAS");
			put(NFTA_CT_HELPER_L4PROTO, &(uint8_t){IPPROTO_UDP}, 1);
		}
	}
	CREATE(NFT_MSG_NEWCHAIN)
	{
		put_text(NFTA_CHAIN_TABLE, "filter");
		put_text(NFTA_CHAIN_NAME, "input");
		NEST(NFTA_CHAIN_HOOK)
		{
			put_number(NFTA_HOOK_HOOKNUM, NF_INET_LOCAL_IN);
			put_number(NFTA_HOOK_PRIORITY, 0);
		}
	}
	CREATE(NFT_MSG_NEWRULE)
	{
		put_text(NFTA_RULE_TABLE, "filter");
		put_text(NFTA_RULE_CHAIN, "input");
		NEST(NFTA_RULE_EXPRESSIONS)
		{
			put_rule();
		}
	}
}

static int load_ruleset(void)
{
	struct {
		struct nlmsghdr header;
		struct nlmsgerr body;
	} reply;

	begin_message(NFNL_MSG_BATCH_BEGIN, 0);
	put_ruleset();
	begin_message(NFNL_MSG_BATCH_END, 0);
	if (open_netlink(NETLINK_NETFILTER) ||
	    send(netlink_socket, batch, bytes_since(batch), 0) < 0)
		return -1;
	/* Only errors are answered. */
	if (recv(netlink_socket, &reply, sizeof(reply), 0) < 0)
		return 0;
	errno = -reply.body.error;
	return -1;
}

static int set_up(void)
{
	struct ifreq request = {.ifr_name = "tun0", .ifr_flags = IFF_TUN | IFF_NO_PI};

	tunnel = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
	if (tunnel < 0 || ioctl(tunnel, TUNSETIFF, &request) || bring_up("tun0", HOST))
		return -1;
	return listen(bind_port(SOCK_STREAM, STREAM_PORT), 8) ?: load_ruleset();
}

static void receive_packets(const uint8_t *data, size_t size)
{
	static char datagram[2048];
	uint16_t length;

	while (size >= sizeof(length)) {
		memcpy(&length, data, sizeof(length));
		if (length > size - sizeof(length))
			break;
		(void)!write(tunnel, data + sizeof(length), length);
		data += sizeof(length) + length;
		size -= sizeof(length) + length;
	}
	recv(datagram_socket, datagram, sizeof(datagram), 0);
}

HORUS_MAIN(receive_packets, .setup = set_up)
