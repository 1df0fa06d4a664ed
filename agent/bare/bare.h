/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A guest with no operating system, which builds and boots in under a second. It runs in ring 0
 * with interrupts off and no handlers, so any fault resets the machine and counts as a crash.
 */
#ifndef BARE_H
#define BARE_H

#include "horus_session.h"

/* Called for each input, between ACQUIRE and RELEASE. */
void harness(const uint8_t *data, size_t size);

/* Optional: called once, after the buffers are shared and before the snapshot. */
void harness_setup(void);

/* Optional: replaces the whole conversation with the VM. */
void bare_main(void);

/* For harness_setup(). */
struct horus_stub horus_new_stub(uint32_t id, size_t bytes);

/* The kernel command line. */
extern const char *bare_command_line;

/* By the kind of hypercall that this VM takes. */
void bare_call(enum nyx_call number, const void *argument);

static inline void bare_print(const char *text)
{
	bare_call(NYX_PRINTF, text);
}

/* Ends the run as a crash with this title. */
static inline void bare_crash(const char *title)
{
	bare_call(NYX_PANIC_EXTENDED, title);
}

#endif
