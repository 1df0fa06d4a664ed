// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A driver for a stock kernel. Its planted bugs show without a sanitizer. */
#include <linux/module.h>
#include <linux/string.h>

struct command {
	u32 magic;
	u32 opcode;
};

static int *volatile missing_state;

int planted_command(const u8 *data, size_t size);

int planted_command(const u8 *data, size_t size)
{
	const struct command *command = (const struct command *)data;

	if (size < sizeof(*command) || command->magic != 0x9b17d4c3)
		return -EINVAL;
	if (command->opcode == 0x51e0aa07)
		return *missing_state;
	if (command->opcode == 0x62f1bb18)
		panic("planted panic");
	WARN_ON(command->opcode == 0x7302cc29);
	return 0;
}
EXPORT_SYMBOL_GPL(planted_command);

MODULE_DESCRIPTION("A driver with planted bugs");
MODULE_LICENSE("Dual MIT/GPL");
