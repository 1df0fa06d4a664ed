// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sends the input to the kernel as rtnetlink messages, and reads the first reply. */
#include <horus_user.h>
#include <linux/netlink.h>
#include <sys/socket.h>

static int route_socket;

static int open_socket(void)
{
	const struct sockaddr_nl kernel = {.nl_family = AF_NETLINK};

	route_socket = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, NETLINK_ROUTE);
	if (route_socket < 0)
		return -1;
	return connect(route_socket, (const struct sockaddr *)&kernel, sizeof(kernel));
}

static void send_messages(const uint8_t *data, size_t size)
{
	static char reply[4096];

	if (send(route_socket, data, size, 0) > 0)
		recv(route_socket, reply, sizeof(reply), 0);
}

HORUS_MAIN(send_messages, .setup = open_socket)
