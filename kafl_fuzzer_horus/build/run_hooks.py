"""The hook lines with which the agent prepares the kernel, and sees each run to its end."""

from kafl_fuzzer_horus.build.kernel_hooks import calls, if_agent
from kafl_fuzzer_horus.build.patching import END, START, Hook

_HEADER = "horus_run_hooks.h"
_HAS_CALLBACKS = "bool horus_rcu_has_callbacks(void)"
_PUSH = "void horus_push_rcu(void)"


def _defines(path: str, *functions: tuple[str, str]) -> Hook:
    """Functions, given as (signature, body), that open what is private to the file."""
    definitions = (f"{signature}\n{{\n\t{body}\n}}" for signature, body in functions)
    return Hook(path, END, if_agent("\n".join([f"#include <linux/{_HEADER}>", *definitions])))


RUN_HOOKS = [
    _defines("init/main.c", ("void horus_mark_readonly(void)", "mark_readonly();")),
    # No page may hold both __init code and __init data.
    Hook(
        "arch/x86/kernel/vmlinux.lds.S",
        r"INIT_DATA_SECTION\(16\)",
        if_agent("\t. = ALIGN(PAGE_SIZE);"),
        "before",
    ),
    *calls(
        "kernel/time/timer.c",
        "<linux/kernel_stat.h>",
        ("enqueue_timer", r"trace_timer_start\(.*", "horus_on_timer_start(timer);"),
        ("debug_deactivate", START, "horus_on_timer_stop(timer);"),
        ("call_timer_fn", r"fn\(timer\);", "horus_on_timer_expiry(timer);"),
        header=_HEADER,
    ),
    *calls(
        "kernel/time/hrtimer.c",
        "<linux/hrtimer.h>",
        ("debug_activate", START, "horus_on_hrtimer_start(timer);"),
        (
            "hrtimer_try_to_cancel",
            r"unlock_hrtimer_base\(.*",
            "if (ret > 0)\n\t\thorus_on_timer_stop(timer);",
        ),
        ("__run_hrtimer", r"restart = fn\(timer\);", "horus_on_timer_expiry(timer);"),
        header=_HEADER,
    ),
    _defines(
        "kernel/rcu/tiny.c", (_HAS_CALLBACKS, "return rcu_ctrlblk.rcucblist;"), (_PUSH, "rcu_qs();")
    ),
    _defines(
        "kernel/rcu/tree.c",
        (_HAS_CALLBACKS, "return rcu_segcblist_n_cbs(&raw_cpu_ptr(&rcu_data)->cblist);"),
        (_PUSH, "preempt_disable();\n\tinvoke_rcu_core();\n\tpreempt_enable();"),
    ),
    *calls(
        "kernel/sys.c",
        "<linux/prctl.h>",
        (
            None,
            r"error = security_task_prctl\(.*",
            "if (horus_is_user_call(option)) {\n\t\thorus_on_user_call(arg2);\n\t\treturn 0;\n\t}",
        ),
        header=_HEADER,
    ),
]
