// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A toy parser with a planted heap overflow, behind three checks that blind mutation can't pass. */
#include <linux/horus.h>
#include <linux/slab.h>
#include <linux/string.h>

#define RECORD_MAGIC 0x7a3c91e5
#define RECORD_KEY 0x1d8f4b62c7e0a935
#define RECORD_COMMAND "store-label"
#define LABEL_SIZE 16

struct record {
	u32 magic;
	u64 key;
	char command[sizeof(RECORD_COMMAND)];
	u8 label_offset;
} __packed;

static noinline void planted_store_label(u8 offset)
{
	char *label = kzalloc(LABEL_SIZE, GFP_KERNEL);

	if (!label)
		return;
	/* The planted bug: this should be `<`. */
	if (offset <= LABEL_SIZE)
		WRITE_ONCE(label[offset], '!');
	kfree(label);
}

static void planted_parse(const u8 *data, size_t size)
{
	const struct record *record = (const struct record *)data;

	if (size < sizeof(*record) || record->magic != RECORD_MAGIC || record->key != RECORD_KEY)
		return;
	if (!strncmp(record->command, RECORD_COMMAND, strlen(RECORD_COMMAND)))
		planted_store_label(record->label_offset);
}

HORUS_HARNESS(planted, planted_parse);
