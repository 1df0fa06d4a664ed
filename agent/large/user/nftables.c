// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sends the input as nfnetlink messages, and then a datagram through the rules. */
#include "network.h"

static int set_up(void)
{
	return bring_up("lo", INADDR_LOOPBACK) ?: open_netlink(NETLINK_NETFILTER);
}

HORUS_MAIN(send_messages_and_datagram, .setup = set_up)
