/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the harnesses of the network stack share. Each function that can fail then returns -1. */
#ifndef NETWORK_H
#define NETWORK_H

#include <arpa/inet.h>
#include <horus_user.h>
#include <linux/netlink.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#define REPLIES_MAX 8
#define DATAGRAM_PORT 7

static int netlink_socket, datagram_socket;

static inline int open_netlink(int protocol)
{
	const struct sockaddr_nl kernel = {.nl_family = AF_NETLINK};

	netlink_socket = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, protocol);
	if (netlink_socket < 0)
		return -1;
	return connect(netlink_socket, (const struct sockaddr *)&kernel, sizeof(kernel));
}

/* A dump goes on only as its replies are read. */
static inline void send_messages(const uint8_t *data, size_t size)
{
	static char reply[8192];

	if (send(netlink_socket, data, size, 0) <= 0)
		return;
	for (int i = 0; i < REPLIES_MAX; i++) {
		if (recv(netlink_socket, reply, sizeof(reply), 0) <= 0)
			break;
	}
}

static inline struct sockaddr_in ip_address(uint32_t host, uint16_t port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(host)}};
}

/* Returns a socket that is bound to the port. */
static inline int bind_port(int type, uint16_t port)
{
	const struct sockaddr_in address = ip_address(INADDR_ANY, port);
	int bound = socket(AF_INET, type | SOCK_NONBLOCK, 0);

	if (bound < 0 || bind(bound, (const struct sockaddr *)&address, sizeof(address)))
		return -1;
	return bound;
}

/* Gives an interface its address in a /24 network, and opens datagram_socket. */
static inline int bring_up(const char *interface, uint32_t host)
{
	const struct sockaddr_in address = ip_address(host, 0), mask = ip_address(0xffffff00, 0);
	struct ifreq request = {0};

	datagram_socket = bind_port(SOCK_DGRAM, DATAGRAM_PORT);
	strcpy(request.ifr_name, interface);
	memcpy(&request.ifr_addr, &address, sizeof(address));
	if (datagram_socket < 0 || ioctl(datagram_socket, SIOCSIFADDR, &request))
		return -1;
	memcpy(&request.ifr_netmask, &mask, sizeof(mask));
	if (ioctl(datagram_socket, SIOCSIFNETMASK, &request))
		return -1;
	request.ifr_flags = IFF_UP;
	return ioctl(datagram_socket, SIOCSIFFLAGS, &request);
}

/* Sends a datagram over the loopback, so that whatever the messages have set up sees a packet. */
static inline void send_messages_and_datagram(const uint8_t *data, size_t size)
{
	const struct sockaddr_in self = ip_address(INADDR_LOOPBACK, DATAGRAM_PORT);
	static const char text[64];

	send_messages(data, size);
	sendto(datagram_socket, text, sizeof(text), 0, (const struct sockaddr *)&self,
	       sizeof(self));
}

#endif
