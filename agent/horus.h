/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Writing a harness in the kernel. Installed as <linux/horus.h>; see docs/harnesses.md. */
#ifndef _LINUX_HORUS_H
#define _LINUX_HORUS_H

#include <linux/compiler.h>
#include <linux/horus_program.h>
#include <linux/types.h>

struct horus_harness {
	const char *name;
	/* `data` is a heap block that ends with the input, so KASAN sees a read past it. */
	void (*run)(const u8 *data, size_t size);
	/* Optional. Runs once, before the snapshot, and returns 0 or a negative errno. */
	int (*setup)(void);
	/* In place of `run`: see HORUS_OPERATIONS(). */
	const struct horus_operation *operations;
	size_t operation_count;
};

/* For a harness's set-up. */
struct horus_stub horus_new_stub(u32 id, size_t bytes);

/* HORUS_HARNESS(name, function) or HORUS_HARNESS(name, function, .setup = function) */
#define HORUS_HARNESS(harness_name, function, ...)                                                 \
	static const struct horus_harness horus_harness_##harness_name = {                         \
		.name = #harness_name, .run = function, __VA_ARGS__};                              \
	static const struct horus_harness *horus_harness_entry_##harness_name __used __section(    \
		".data..horus_harnesses") = &horus_harness_##harness_name

#endif
