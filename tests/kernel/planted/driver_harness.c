// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/horus.h>

int planted_command(const u8 *data, size_t size);

static void send_command(const u8 *data, size_t size)
{
	planted_command(data, size);
}

HORUS_HARNESS(driver, send_command);
