/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The CPU's loop. It stands in for QEMU's round-robin loop, so that hypercalls,
 * timers, idle time and the timeout all happen on one thread in one order.
 */
#include "qemu/osdep.h"

#include "accel/tcg/tcg-accel-ops.h"
#include "qemu/main-loop.h"
#include "system/block-backend.h"
#include "system/cpu-timers.h"
#include "system/cpus.h"

#include "nyx.h"

static void execute(CPUState *cpu, int64_t ns)
{
    int64_t instructions = icount_round(MIN(ns, INT32_MAX));
    int reason;

    cpu->icount_budget = instructions;
    cpu->neg.icount_decr.u16.low = MIN(instructions, UINT16_MAX);
    cpu->icount_extra = instructions - cpu->neg.icount_decr.u16.low;
    bql_unlock();
    reason = tcg_cpu_exec(cpu);
    icount_update(cpu);
    cpu->icount_budget = cpu->icount_extra = cpu->neg.icount_decr.u16.low = 0;
    bql_lock();
    if (reason == EXCP_DEBUG) {
        cpu_handle_guest_debug(cpu);
    }
}

/* The guest runs no instruction until that work is done, so runs replay. */
void nyx_device_work_started(void)
{
    if (nyx_device && qemu_in_vcpu_thread()) {
        nyx_device->run.devices_busy = true;
        cpu_exit(nyx_device->cpu);
    }
}

static void finish_device_work(NyxState *s)
{
    do {
        blk_drain_all();
    } while (aio_bh_poll(qemu_get_aio_context()));
    s->run.devices_busy = false;
}

bool nyx_owns_clock(void)
{
    return nyx_device;
}

bool nyx_vcpu_run(CPUState *cpu)
{
    NyxState *s = nyx_device;

    if (!s) {
        return false;
    }
    current_cpu = cpu;
    while (cpu_can_run(cpu) && cpu_work_list_empty(cpu)) {
        int64_t to_timer;
        bool is_idle;

        if (s->run.devices_busy) {
            finish_device_work(s);
        }
        if (nyx_debug_stops(s) || nyx_serve_call(s) || nyx_run_attend(s)) {
            continue;
        }
        to_timer =
            qemu_clock_deadline_ns_all(QEMU_CLOCK_VIRTUAL, QEMU_TIMER_ATTR_ALL);
        if (!to_timer) {
            nyx_devices_touched = true;
            nyx_limits_charge_timer(s);
            qemu_clock_notify(QEMU_CLOCK_VIRTUAL);
            qemu_clock_run_timers(QEMU_CLOCK_VIRTUAL);
            /* An idle guest must not keep the main loop from its lock. */
            bql_unlock();
            bql_lock();
            continue;
        }
        is_idle = cpu_thread_is_idle(cpu);
        to_timer = qemu_soonest_timeout(to_timer, nyx_limits_left(s, is_idle));
        if (!is_idle) {
            qatomic_set(&cpu->exit_request, 0);
            execute(cpu, to_timer < 0 ? INT32_MAX : to_timer);
        } else if (!s->run.has_snapshot && !(s->env->eflags & IF_MASK)) {
            nyx_abort(s,
                      "the guest halted before its agent asked for an input: "
                      "check that it has an agent (`kafl install-agent`)");
        } else if (to_timer >= 0) {
            nyx_limits_skip_idle(s, to_timer);
        } else {
            break;
        }
    }
    return true;
}
