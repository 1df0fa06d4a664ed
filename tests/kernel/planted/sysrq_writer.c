// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A user-space harness for a kernel with no agent: one input asks the kernel to panic. */
#include <horus_user.h>

static int trigger;

static int open_trigger(void)
{
	trigger = open("/proc/sysrq-trigger", O_WRONLY);
	return trigger < 0 ? -1 : 0;
}

static void write_command(const uint8_t *data, size_t size)
{
	/* 'h' only prints the help. */
	write(trigger, size && data[0] == 'c' ? "c" : "h", 1);
}

HORUS_MAIN(write_command, .setup = open_trigger)
