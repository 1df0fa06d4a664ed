/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the hook lines in the kernel's own files call. Installed as <linux/horus_hooks.h>. */
#ifndef _LINUX_HORUS_HOOKS_H
#define _LINUX_HORUS_HOOKS_H

#include <linux/types.h>

void horus_on_report_start(void);
void horus_on_panic(const char *message);
void horus_on_taint(unsigned int flag);
void horus_on_stack_dump(void);
void horus_on_warning(void);
void horus_on_sanitizer_report(void);
bool horus_save_stack(unsigned long *entries, unsigned int room, unsigned int *count);
u32 horus_keep_stack(void);
unsigned int horus_fetch_stack(u32 handle, unsigned long **entries);

#endif
