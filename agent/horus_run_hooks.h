/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the lines of build/run_hooks.py call and define. Installed as <linux/horus_run_hooks.h>.
 */
#ifndef _LINUX_HORUS_RUN_HOOKS_H
#define _LINUX_HORUS_RUN_HOOKS_H

#include <linux/types.h>

struct hrtimer;
struct timer_list;

void horus_on_timer_start(const struct timer_list *timer);
void horus_on_hrtimer_start(const struct hrtimer *timer);
void horus_on_timer_stop(const void *timer);
void horus_on_timer_expiry(const void *timer);
bool horus_is_user_call(int option);
void horus_on_user_call(unsigned long argument);

/* Defined in the kernel's own files */
void horus_mark_readonly(void);
bool horus_rcu_has_callbacks(void);
/* Has RCU take its next step without waiting for a tick. The caller is in no read-side section. */
void horus_push_rcu(void);

#endif
