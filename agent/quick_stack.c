// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * KASAN saves a stack at every allocation and free, and in an emulator the kernel's careful
 * unwinder then takes most of a run. Following a few frame pointers gives the same top frames.
 */
#include <linux/moduleparam.h>
#include <linux/sched/task_stack.h>

#include "horus_hooks.h"

struct frame {
	const struct frame *caller;
	unsigned long return_address;
};

static unsigned int stack_depth = 12;
module_param(stack_depth, uint, 0444);
MODULE_PARM_DESC(stack_depth, "frames in KASAN's allocation and free stacks");

/* Returns false if the kernel's unwinder has to do it: on an interrupt stack, for one. */
bool horus_save_stack(unsigned long *entries, unsigned int room, unsigned int *count)
{
	const struct frame *frame = __builtin_frame_address(0);
	const struct frame *last = (const struct frame *)task_pt_regs(current) - 1;
	unsigned int depth = min(room, stack_depth), saved = 0;

	if (!IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER) || !object_is_on_stack(frame))
		return false;
	while (saved < depth) {
		entries[saved++] = frame->return_address;
		/* An odd pointer stands for an exception's registers. */
		if (frame->caller <= frame || frame->caller > last || (long)frame->caller & 1)
			break;
		frame = frame->caller;
	}
	*count = saved;
	return true;
}
