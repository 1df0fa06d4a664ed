// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * KASAN saves a stack at every allocation and free. In an emulator the kernel's careful unwinder,
 * and then its stack depot, take most of a run. Following a few frame pointers gives the same top
 * frames, and since every run starts from the snapshot, a plain array can hold them.
 */
#include <linux/moduleparam.h>
#include <linux/sched/task_stack.h>
#include <linux/version.h>

#include "agent.h"
#include "horus_hooks.h"

#define KEPT_WORDS (1 << 15)
/* The low bits of a depot's handle number its pool, and it never has this many. */
#define KEPT_MARK 0xffff
#define KEPT_SHIFT 17
/* That release hands the handles back to the depot. */
#define CAN_KEEP (LINUX_VERSION_MAJOR != 6 || LINUX_VERSION_PATCHLEVEL != 8)

struct frame {
	const struct frame *caller;
	unsigned long return_address;
};

static unsigned char stack_depth = 12;
module_param(stack_depth, byte, 0444);
MODULE_PARM_DESC(stack_depth, "frames in KASAN's allocation and free stacks");

/* For each stack, the number of its frames and then the frames. */
static unsigned long kept[KEPT_WORDS];
static atomic_t kept_words;

static bool can_follow(const struct frame *frame)
{
	return IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER) && object_is_on_stack(frame);
}

static unsigned int follow(const struct frame *frame, unsigned long *entries, unsigned int depth)
{
	const struct frame *last = (const struct frame *)task_pt_regs(current) - 1;
	unsigned int saved = 0;

	while (saved < depth) {
		entries[saved++] = frame->return_address;
		/* An odd pointer stands for an exception's registers. */
		if (frame->caller <= frame || frame->caller > last || (long)frame->caller & 1)
			break;
		frame = frame->caller;
	}
	return saved;
}

/* Returns false if the kernel's unwinder has to do it: on an interrupt stack, for one. */
bool horus_save_stack(unsigned long *entries, unsigned int room, unsigned int *count)
{
	const struct frame *frame = __builtin_frame_address(0);

	if (!can_follow(frame))
		return false;
	*count = follow(frame, entries, min_t(unsigned int, room, stack_depth));
	return true;
}

/* Returns a handle, or 0 if the depot has to do it. */
u32 horus_keep_stack(void)
{
	const struct frame *frame = __builtin_frame_address(0);
	unsigned int words = 1 + stack_depth, start;

	if (!CAN_KEEP || !horus_is_fuzzing || !stack_depth || !can_follow(frame) ||
	    atomic_read(&kept_words) + words > KEPT_WORDS)
		return 0;
	start = atomic_fetch_add(words, &kept_words);
	if (start + words > KEPT_WORDS)
		return 0;
	kept[start] = follow(frame, &kept[start + 1], stack_depth);
	return start << KEPT_SHIFT | KEPT_MARK;
}

/* Returns 0 if the handle is not one of ours. */
unsigned int horus_fetch_stack(u32 handle, unsigned long **entries)
{
	unsigned int start = handle >> KEPT_SHIFT;

	if ((handle & KEPT_MARK) != KEPT_MARK)
		return 0;
	*entries = &kept[start + 1];
	return min_t(unsigned long, kept[start], KEPT_WORDS - 1 - start);
}
