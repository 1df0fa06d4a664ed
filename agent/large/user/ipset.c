// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sends the input as nfnetlink messages. */
#include "network.h"

static int set_up(void)
{
	return open_netlink(NETLINK_NETFILTER);
}

HORUS_MAIN(send_messages, .setup = set_up)
