/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Whether a re-opened bug is open. The answer is a jump that is patched at boot, so a gate compares
 * nothing, and has the same edges for every input.
 */
#ifndef _LINUX_HORUS_REOPENED_H
#define _LINUX_HORUS_REOPENED_H

#include <linux/jump_label.h>

#ifndef CONFIG_JUMP_LABEL
#error "Without jump labels, a gate would show the fuzzer a comparison"
#endif

/* A gate guards the statement after it, which keeps its indentation. */
#pragma GCC diagnostic ignored "-Wmisleading-indentation"

#define horus_reopened(bug)                                                                        \
	({                                                                                         \
		extern struct static_key_false horus_reopened_##bug;                               \
		static_branch_unlikely(&horus_reopened_##bug);                                     \
	})

#endif
