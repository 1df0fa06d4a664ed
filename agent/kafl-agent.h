/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The interface of Intel's in-kernel kAFL agent. Installed as <asm/kafl-agent.h>. */
#ifndef _ASM_X86_KAFL_AGENT_H
#define _ASM_X86_KAFL_AGENT_H

#include <linux/compiler.h>
#include <linux/types.h>

enum kafl_event {
	KAFL_ENABLE, /* take the snapshot at the next request for input */
	KAFL_START, /* take it now */
	KAFL_ABORT,
	KAFL_SETCR3,
	KAFL_DONE,
	KAFL_PANIC,
	KAFL_KASAN,
	KAFL_UBSAN,
	KAFL_HALT,
	KAFL_REBOOT,
	KAFL_SAFE_HALT,
	KAFL_TIMEOUT,
	KAFL_ERROR,
	KAFL_PAUSE, /* hand out no input until KAFL_RESUME */
	KAFL_RESUME,
	KAFL_TRACE,
};

void kafl_fuzz_event(enum kafl_event event);

/* Copies the input's next `size` bytes and returns `size`, or 0 while fuzzing is not enabled. */
size_t kafl_take_input(void *buffer, size_t size);

/* The other arguments serve Intel's TDX filters, and name constants that only its fork has. */
#define kafl_fuzz_buffer(buffer, original, address, size, type) kafl_take_input(buffer, size)

__printf(1, 2) void kafl_hprintf(const char *format, ...);

#endif
