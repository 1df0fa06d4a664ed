// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Turns the kernel's bug reports into findings. The console is silent during a run; when a report
 * is complete, what the kernel has logged since the snapshot goes to the host, then the verdict.
 */
#include <linux/debug_locks.h>
#include <linux/kdebug.h>
#include <linux/kernel.h>
#include <linux/kmsg_dump.h>
#include <linux/notifier.h>
#include <linux/panic_notifier.h>

#include "agent.h"
#include "horus_hooks.h"

#define REPORT_BYTES_MAX (32 * 1024)

/* The kernel taints itself with one of these once it has printed a report. */
#define REPORT_TAINTS                                                                              \
	(BIT(TAINT_DIE) | BIT(TAINT_WARN) | BIT(TAINT_BAD_PAGE) | BIT(TAINT_SOFTLOCKUP))

static u64 first_log_record;
static bool lockdep_was_on;
static bool had_warned;

static enum {
	NO_REPORT,
	PRINTING,
	SENDING,
	FORGIVEN, /* by --ignore; what the kernel does to close that report is no new one */
} progress;

static void note_marks(void)
{
	lockdep_was_on = debug_locks;
	had_warned = test_taint(TAINT_WARN);
}

void horus_start_reporting(void)
{
	struct kmsg_dump_iter log;

	console_loglevel = CONSOLE_LOGLEVEL_SILENT;
	kmsg_dump_rewind(&log);
	first_log_record = log.next_seq;
	note_marks();
}

static void send_log(void)
{
	static char text[REPORT_BYTES_MAX], piece[NYX_TEXT_MAX];
	struct kmsg_dump_iter log;
	size_t length, sent;

	kmsg_dump_rewind(&log);
	log.cur_seq = max(log.cur_seq, first_log_record);
	if (!kmsg_dump_get_buffer(&log, false, text, sizeof(text), &length))
		return;
	for (sent = 0; sent < length; sent += sizeof(piece) - 1) {
		snprintf(piece, sizeof(piece), "%.*s", (int)(length - sent), text + sent);
		horus_call(&horus_session, NYX_PRINTF, piece);
	}
}

/* Returns before the snapshot, and if the host forgives the report. */
void horus_report(enum nyx_call verdict)
{
	unsigned long flags;

	if (horus_state() != HORUS_FUZZING)
		return;
	local_irq_save(flags);
	/* A kernel that is damaged enough can fault while its log is read. */
	if (progress != SENDING) {
		progress = SENDING;
		send_log();
	}
	horus_call(&horus_session, verdict, NULL);
	progress = FORGIVEN;
	horus_start_reporting();
	local_irq_restore(flags);
}

/* Without the hooks, a warning shows only in the marks that it leaves. */
void horus_report_unseen(void)
{
	if ((!had_warned && test_taint(TAINT_WARN)) || (lockdep_was_on && !debug_locks))
		horus_report(NYX_PANIC);
}

void horus_on_panic(const char *message)
{
	if (horus_state() == HORUS_BOOTING)
		horus_abort("the kernel panicked before the snapshot: %s", message);
	horus_report(NYX_PANIC);
}

#ifdef MODULE

static int notice_panic(struct notifier_block *block, unsigned long event, void *message)
{
	horus_on_panic(message);
	return NOTIFY_DONE;
}

static int notice_die(struct notifier_block *block, unsigned long event, void *details)
{
	if (event == DIE_OOPS)
		horus_report(NYX_PANIC);
	return NOTIFY_DONE;
}

static struct notifier_block panic_block = {.notifier_call = notice_panic, .priority = INT_MAX};
static struct notifier_block die_block = {.notifier_call = notice_die};

void horus_watch_panics(void)
{
	atomic_notifier_chain_register(&panic_notifier_list, &panic_block);
	register_die_notifier(&die_block);
}

void horus_unwatch_panics(void)
{
	unregister_die_notifier(&die_block);
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_block);
}

#else

/* Printing a report takes far longer than a run, and the host waits only if it knows of one. */
void horus_on_report_start(void)
{
	if (progress == PRINTING || progress == SENDING || horus_state() != HORUS_FUZZING)
		return;
	progress = PRINTING;
	horus_call(&horus_session, NYX_PRINTF, "horus: the kernel has begun a report\n");
}

void horus_on_taint(unsigned int flag)
{
	if (progress == FORGIVEN)
		note_marks();
	else if (BIT(flag) & REPORT_TAINTS)
		horus_report(NYX_PANIC);
}

/* Lockdep turns itself off, prints its report and ends with a stack dump. */
void horus_on_stack_dump(void)
{
	if (lockdep_was_on && !debug_locks)
		horus_report(NYX_PANIC);
}

void horus_on_warning(void)
{
	if (progress != FORGIVEN)
		horus_report(NYX_PANIC);
}

void horus_on_sanitizer_report(void)
{
	horus_report(NYX_KASAN);
}

#endif
