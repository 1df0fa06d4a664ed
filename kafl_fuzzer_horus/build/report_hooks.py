"""The hook lines through which the agent learns of the kernel's reports, and keeps them coming."""

from kafl_fuzzer_horus.build.kernel_hooks import calls, if_agent
from kafl_fuzzer_horus.build.patching import END, START, Hook

_REPORT_STARTS = "horus_on_report_start();"

# Only an oops leaves lockdep with records that cannot be trusted.
_TAINT = """\
if (flag == TAINT_DIE && lockdep_ok == LOCKDEP_NOW_UNRELIABLE)
		horus_on_oops();
	else if (flag == TAINT_BAD_PAGE && horus_takes_reports())
		lockdep_ok = LOCKDEP_STILL_OK;"""

_KASAN_ENABLED = """\
if (horus_takes_reports())
		set_bit(KASAN_BIT_MULTI_SHOT, &kasan_flags);
	if (horus_skips_kasan_report())
		return false;"""

# These two replace the statement after them. If the agent has switched lockdep back on, the lock
# must be recorded as held, or its release would be the next report.
_LOCK_USAGE = """\
if (!mark_usage(curr, hlock, check) && !debug_locks)
		return 0;
	if (false)"""
_LOCK_CHAIN = """\
if (!validate_chain(curr, hlock, chain_head, chain_key)) {
		if (!debug_locks)
			return 0;
#ifdef CONFIG_PROVE_LOCKING
		if (lookup_chain_cache(chain_key))
			horus_zero_on_rearm(&lookup_chain_cache(chain_key)->chain_key, sizeof(u64));
#endif
	}
	if (false)"""

_RCU_FLAGS = """\
		__horus_warned_start = .;
		*(.data.unlikely .data..unlikely)
		__horus_warned_stop = .;"""

REPORT_HOOKS = [
    *calls(
        "kernel/printk/printk.c",
        '"internal.h"',
        ("vprintk_emit", "return printed_len;", "horus_on_printk();"),
    ),
    *calls(
        "kernel/panic.c",
        "<linux/debug_locks.h>",
        (None, r"kgdb_panic\(buf\);", "horus_on_panic(buf);"),
        ("add_taint", START, _TAINT),
        ("__warn", START, "if (horus_skips_warning(caller))\n\t\treturn;"),
    ),
    *calls("lib/debug_locks.c", "<linux/mutex.h>", ("debug_locks_off", START, _REPORT_STARTS)),
    *calls(
        "lib/dump_stack.c",
        "<linux/kernel.h>",
        ("__dump_stack", START, _REPORT_STARTS),
        ("dump_stack_lvl", END, "horus_on_stack_dump();"),
    ),
    *calls(
        "mm/kasan/report.c",
        '"kasan.h"',
        ("report_enabled", START, _KASAN_ENABLED),
        (
            "kasan_report",
            r"if \(.*report_enabled\(\).*",
            "horus_on_bad_access((unsigned long)addr, size, is_write, ip);",
        ),
    ),
    *calls(
        "lib/ubsan.c",
        '"ubsan.h"',
        (
            "was_reported",
            START,
            "if (horus_takes_reports())\n\t\treturn horus_skips_ubsan_report(location);",
        ),
    ),
    *calls(
        "kernel/locking/lockdep.c",
        '"lockdep_internals.h"',
        (None, r"if \(!mark_usage\(curr, hlock, check\)\)", _LOCK_USAGE),
        (None, r"if \(!validate_chain\(curr, hlock, chain_head, chain_key\)\)", _LOCK_CHAIN),
    ),
    Hook("arch/x86/kernel/vmlinux.lds.S", "DATA_DATA", if_agent(_RCU_FLAGS), "before"),
    *calls(
        "kernel/sched/core.c",
        '"sched.h"',
        (
            None,
            r"if \(task_stack_end_corrupted\(current\)\)",
            "horus_zero_on_rearm(&prev_jiffy, sizeof(prev_jiffy));",
        ),
    ),
    *calls(
        "lib/debugobjects.c",
        "<linux/debugobjects.h>",
        (
            "debug_print_object",
            r"if \(limit < .*",
            "if (horus_takes_reports())\n\t\tlimit = 0;",
        ),
    ),
    *calls(
        "lib/ratelimit.c",
        "<linux/ratelimit.h>",
        (
            "___ratelimit",
            r"if \(!raw_spin_trylock_irqsave\(.*",
            "if (horus_lifts_rate_limit(func, _RET_IP_))\n\t\treturn 1;",
        ),
    ),
    *calls(
        "lib/once.c",
        "<linux/once.h>",
        ("once_disable_jump", r"schedule_work\(.*", "horus_count_once_work(1);"),
        ("once_deferred", END, "horus_count_once_work(-1);"),
    ),
]
