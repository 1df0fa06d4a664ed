// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sends the input as messages for IPsec's databases, and then a datagram past the policies. */
#include "network.h"

static int set_up(void)
{
	return bring_up("lo", INADDR_LOOPBACK) ?: open_netlink(NETLINK_XFRM);
}

HORUS_MAIN(send_messages_and_datagram, .setup = set_up)
