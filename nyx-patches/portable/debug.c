/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Under debug=on, stops the guest for gdb as its run starts and as it fails. */
#include "qemu/osdep.h"

#include "exec/gdbstub.h"
#include "gdbstub/internals.h"
#include "system/cpus.h"

#include "nyx.h"

static bool is_failing(const NyxState *s)
{
    const NyxCall *call = &s->run.call;
    bool reports = call->number == NYX_PANIC || call->number == NYX_KASAN;

    return s->run.stop_reason ||
           (call->pending && (call->number == NYX_PANIC_EXTENDED ||
                              (reports && !s->host.aux->ignore_report)));
}

bool nyx_debug_stops(NyxState *s)
{
    NyxRun *run = &s->run;

    if (!s->options.debug || !run->active) {
        return false;
    }
    if (!run->stopped_at_start && (s->trace.acquired || is_failing(s))) {
        run->stopped_at_start = true;
    } else if (!run->stopped_at_failure && is_failing(s) &&
               gdb_first_attached_cpu()) {
        run->stopped_at_failure = true;
    } else {
        return false;
    }
    cpu_handle_guest_debug(s->cpu);
    return true;
}
