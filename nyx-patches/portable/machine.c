/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Restores the CPU, the clock and the timers, around the devices. */
#include "qemu/osdep.h"

#include "exec/cputlb.h"
#include "qemu/memalign.h"
#include "qemu/seqlock.h"
#include "qemu/timer.h"
#include "system/cpu-timers-internal.h"

#include "nyx.h"

typedef struct SavedTimer {
    QEMUTimer *timer;
    int64_t expires_ns;
} SavedTimer;

typedef struct NyxMachine {
    CPUX86State env;
    uint32_t interrupt_request;
    int64_t clock_ns;
    NyxAgentState agent;
    GArray *devices;
    GArray *timers;
} NyxMachine;

/* The boot runs at 32 ns an instruction, to skip its delays; a run at 1 ns. */
void nyx_clock_set(int64_t now_ns)
{
    seqlock_write_lock(&timers_state.vm_clock_seqlock,
                       &timers_state.vm_clock_lock);
    timers_state.icount_time_shift = 0;
    timers_state.qemu_icount = 0;
    timers_state.qemu_icount_bias = now_ns;
    seqlock_write_unlock(&timers_state.vm_clock_seqlock,
                         &timers_state.vm_clock_lock);
}

void nyx_clock_advance(int64_t ns)
{
    qatomic_set_i64(&timers_state.qemu_icount_bias,
                    timers_state.qemu_icount_bias + ns);
}

static QEMUTimer *first_timer(void)
{
    return nyx_first_timer(main_loop_tlg.tl[QEMU_CLOCK_VIRTUAL]);
}

NyxMachine *nyx_machine_capture(NyxState *s)
{
    NyxMachine *saved = qemu_memalign(__alignof__(NyxMachine), sizeof(*saved));

    saved->clock_ns = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    saved->agent = s->run.agent;
    saved->devices = nyx_devices_capture(s);
    saved->env = *s->env;
    saved->interrupt_request = s->cpu->interrupt_request;
    saved->timers = g_array_new(false, false, sizeof(SavedTimer));
    for (QEMUTimer *timer = first_timer(); timer; timer = timer->next) {
        SavedTimer entry = {timer, timer->expire_time};

        g_array_append_val(saved->timers, entry);
    }
    return saved;
}

void nyx_machine_free(NyxMachine *saved)
{
    g_array_unref(saved->devices);
    g_array_unref(saved->timers);
    qemu_vfree(saved);
}

static void restore_timers(const NyxMachine *saved)
{
    while (first_timer()) {
        timer_del(first_timer());
    }
    for (guint i = 0; i < saved->timers->len; i++) {
        const SavedTimer *entry = &g_array_index(saved->timers, SavedTimer, i);

        timer_mod_ns(entry->timer, entry->expires_ns);
    }
}

/* QEMU flushes the TLB when any of these changes, and so must a restore. */
static bool same_address_space(const CPUX86State *a, const CPUX86State *b)
{
    return a->cr[0] == b->cr[0] && a->cr[3] == b->cr[3] &&
           a->cr[4] == b->cr[4] && a->efer == b->efer && a->pkru == b->pkru &&
           a->pkrs == b->pkrs && a->a20_mask == b->a20_mask &&
           !((a->hflags | b->hflags) & (HF_SMM_MASK | HF_GUEST_MASK));
}

static void copy_between(CPUX86State *to, const CPUX86State *from, size_t start,
                         size_t end)
{
    memcpy((uint8_t *)to + start, (const uint8_t *)from + start, end - start);
}

static void restore_cpu(NyxState *s, const NyxMachine *machine)
{
    const CPUX86State *saved = &machine->env;
    CPUX86State *env = s->env;
    bool has_breakpoints = (env->dr[7] | saved->dr[7]) & 0xff;
    bool flush = !same_address_space(env, saved);

    if (has_breakpoints) {
        cpu_x86_update_dr7(env, 0);
    }
    /* The tile registers are half of the state, and TCG has no AMX. */
    copy_between(env, saved, 0, offsetof(CPUX86State, xtiledata));
    copy_between(env, saved, endof(CPUX86State, xtiledata), sizeof(*env));
    if (has_breakpoints) {
        memset(env->cpu_breakpoint, 0, sizeof(env->cpu_breakpoint));
        env->dr[7] &= ~0xffull;
        cpu_x86_update_dr7(env, saved->dr[7]);
    }
    s->cpu->interrupt_request = machine->interrupt_request;
    s->cpu->halted = 0;
    s->cpu->exception_index = -1;
    s->cpu->cflags_next_tb = -1;
    if (flush) {
        tlb_flush(s->cpu);
    }
}

void nyx_machine_restore(NyxState *s, const NyxMachine *saved)
{
    /* In this order: loading a device reads the clock, sets timers and IRQs. */
    nyx_clock_set(saved->clock_ns);
    if (nyx_devices_restore(s, saved->devices)) {
        restore_timers(saved);
    }
    restore_cpu(s, saved);
    s->run.agent = saved->agent;
}
