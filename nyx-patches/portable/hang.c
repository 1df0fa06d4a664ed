/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds out where a run hangs.
 *
 * A loop spends its time in whatever it calls, so the place at which its time
 * runs out says little. The run goes on while each block notes its stack
 * pointer: the outermost frame that still runs is the loop's. The CPU is then
 * stopped there, or as it idles, and an agent gets an NMI to print the stack.
 */
#include "qemu/osdep.h"

#include "exec/exec-all.h"
#include "qemu/timer.h"
#include "qemu/units.h"
#include "system/cpus.h"

#include "nyx.h"

#define WATCH_NS (1 * SCALE_MS)
#define REPORT_NS (1000 * SCALE_MS)
#define ROUNDS_MAX 3
/* A stack pointer that is further off is on another stack. */
#define FRAME_BYTES_MAX (16 * KiB)
#define STACK_BYTES_MAX (32 * KiB)
#define WORDS_SCANNED 1024
#define CALLERS_MAX 32

static bool in_user_mode(const CPUX86State *env)
{
    return (env->hflags & HF_CPL_MASK) == 3;
}

static void climb(NyxHang *hang, bool is_user, uint64_t sp, uint64_t pc)
{
    bool is_outer =
        is_user == hang->is_user
            ? sp > hang->top_sp && sp - hang->top_sp <= FRAME_BYTES_MAX
            : is_user;

    if (!hang->has_top || is_outer ||
        (sp == hang->top_sp && pc < hang->top_pc)) {
        hang->has_top = true;
        hang->is_user = is_user;
        hang->top_sp = sp;
        hang->top_pc = pc;
    }
}

void helper_nyx_block_starts(CPUX86State *env, target_ulong pc)
{
    NyxHang *hang = &nyx_device->hang;
    uint64_t sp = env->regs[R_ESP];

    if (hang->phase == NYX_HANG_CLIMBING) {
        climb(hang, in_user_mode(env), sp, pc);
    } else if (hang->phase == NYX_HANG_SEEKING && sp == hang->top_sp &&
               pc == hang->top_pc) {
        hang->phase = NYX_HANG_FOUND;
        env_cpu(env)->exception_index = EXCP_INTERRUPT;
        cpu_loop_exit_restore(env_cpu(env), GETPC());
    }
}

static bool follows_call(const HorusGuest *guest, uint64_t address)
{
    static const int indirect_lengths[] = {2, 3, 4, 6, 7};
    uint8_t code[8], *end = code + sizeof(code);
    bool is_call;

    if (!horus_guest_read(guest, address - sizeof(code), code, sizeof(code))) {
        return false;
    }
    is_call = end[-5] == 0xe8;
    for (size_t i = 0; i < ARRAY_SIZE(indirect_lengths); i++) {
        const uint8_t *call = end - indirect_lengths[i];

        is_call |= call[0] == 0xff && extract32(call[1], 3, 3) == 2;
    }
    return is_call;
}

/* For a guest that cannot say it: what on its stack may be a return address. */
static void describe(NyxState *s)
{
    const CPUX86State *env = s->env;
    size_t width = env->hflags & HF_CS64_MASK ? 8 : 4;
    uint64_t sp = env->segs[R_SS].base + env->regs[R_ESP];
    g_autoptr(GString) text = g_string_new(NULL);
    HorusGuest guest = nyx_guest(s);

    g_string_printf(
        text, "horus: hang, %s\nRIP: %04x:0x%" PRIx64 "\nCall Trace:\n",
        s->cpu->halted ? "sleeping" : "spinning", env->segs[R_CS].selector,
        (uint64_t)(env->segs[R_CS].base + env->eip));
    for (int i = 0, callers = 0; i < WORDS_SCANNED && callers < CALLERS_MAX;
         i++) {
        uint64_t word = 0;

        if (!horus_guest_read(&guest, sp + i * width, &word, width)) {
            break;
        }
        if (follows_call(&guest, word)) {
            g_string_append_printf(text, " 0x%" PRIx64 "\n", word);
            callers++;
        }
    }
    nyx_host_set_text(s, text->str);
}

static void enter(NyxState *s, int phase, int64_t ns)
{
    s->hang.phase = phase;
    nyx_trace_select_translation(s);
    nyx_limits_allow(s, ns);
}

/* False if the climb began in an interrupt, or in a task that has left. */
static bool is_under_top(const NyxState *s)
{
    return s->hang.is_user ||
           s->hang.top_sp - s->env->regs[R_ESP] <= STACK_BYTES_MAX;
}

bool nyx_hang_is_due(NyxState *s)
{
    return s->hang.phase && s->hang.phase != NYX_HANG_REPORTING &&
           (s->hang.phase == NYX_HANG_FOUND || cpu_thread_is_idle(s->cpu));
}

bool nyx_hang_explain(NyxState *s, enum horus_limit limit)
{
    NyxHang *hang = &s->hang;

    if (!hang->phase) {
        *hang = (NyxHang){.limit = limit};
    }
    if (!s->host.aux->explains_hangs || hang->phase == NYX_HANG_REPORTING) {
        return false;
    }
    if (hang->phase != NYX_HANG_FOUND && !cpu_thread_is_idle(s->cpu)) {
        if (hang->phase == NYX_HANG_CLIMBING && is_under_top(s)) {
            enter(s, NYX_HANG_SEEKING, WATCH_NS);
            return true;
        }
        if (hang->rounds++ < ROUNDS_MAX) {
            hang->has_top = false;
            enter(s, NYX_HANG_CLIMBING, WATCH_NS);
            return true;
        }
    }
    if (!s->setup->reports_hangs) {
        describe(s);
        return false;
    }
    nyx_trace_release(s);
    enter(s, NYX_HANG_REPORTING, REPORT_NS);
    cpu_interrupt(s->cpu, CPU_INTERRUPT_NMI);
    return true;
}
