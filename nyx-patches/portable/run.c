/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One input's life: waiting for it, starting it, and each way that it ends. */
#include "qemu/osdep.h"

#include "qemu/timer.h"
#include "system/cpus.h"

#include "nyx.h"

#define WATCHDOG_PERIOD_MS 50
#define NO_DEADLINE INT64_MAX

static void restart_timeout(NyxState *s)
{
    s->run.started_ns = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);
    s->run.deadline_ns = s->host.timeout_ns
                             ? s->run.started_ns + s->host.timeout_ns
                             : NO_DEADLINE;
}

static bool runs_batch(const NyxState *s)
{
    return s->host.batch && s->host.batch->active;
}

static bool is_timed(const NyxState *s)
{
    return s->host.batch && s->host.batch->is_timed;
}

/* Adds the time since the last call to that field of HorusBatchTimes. */
#define LAP(s, field)                                                          \
    do {                                                                       \
        if (is_timed(s)) {                                                     \
            (s)->host.batch->times.field += lap(s);                            \
        }                                                                      \
    } while (0)

static int64_t lap(NyxState *s)
{
    int64_t before = s->run.lap_ns;

    s->run.lap_ns = get_clock();
    return s->run.lap_ns - before;
}

static void take_turns(NyxState *s, enum nyx_result result)
{
    nyx_host_turn(s, result);
    if (is_timed(s)) {
        lap(s);
    }
}

/* The restore comes this late, so that the worker can read the run's RAM. */
static void start_run(NyxState *s)
{
    NyxRun *run = &s->run;

    if (runs_batch(s)) {
        horus_batch_deliver(s->host.batch, s->input.payload);
    }
    nyx_input_ready(s);
    run->has_old_tlb = (run->must_restore || s->host.discard_incremental) &&
                       nyx_snapshot_restore(s);
    if (run->has_old_tlb && !runs_batch(s)) {
        nyx_input_save(s);
    }
    nyx_trace_begin_run(s);
    s->host.aux->forgive = false;
    run->serial++;
    run->active = true;
    run->overdue = false;
    run->stop_reason = NULL;
    run->release_result = NYX_RESULT_SUCCESS;
    restart_timeout(s);
    if (run->agent.acquires_at_start && !run->agent.has_input) {
        nyx_trace_acquire(s);
    }
    LAP(s, restore_ns);
}

static void await_first_input(NyxState *s)
{
    NyxAux *aux = s->host.aux;

    aux->cap_trace_bitmap = s->setup->agent.tracing;
    aux->cap_ijon_bitmap = s->setup->agent.ijon_tracing;
    aux->cap_coverage_bitmap_size = s->setup->agent.coverage_bitmap_size;
    aux->state = NYX_STATE_FUZZING;
    s->run.has_snapshot = true;
    take_turns(s, NYX_RESULT_SUCCESS);
    start_run(s);
}

static bool restores_after(const NyxState *s, enum nyx_result result)
{
    return s->host.reload || s->trace.comparing || s->incremental ||
           !nyx_is_regular(result);
}

void nyx_run_end(NyxState *s, enum nyx_result result)
{
    NyxAux *aux = s->host.aux;
    NyxRun *run = &s->run;
    int64_t microseconds = DIV_ROUND_UP(
        qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) - run->started_ns, SCALE_US);
    bool goes_on = false;

    run->active = false;
    run->must_restore = restores_after(s, result);
    nyx_trace_end_run(s);
    aux->runtime_sec = microseconds / G_USEC_PER_SEC;
    aux->runtime_usec = microseconds % G_USEC_PER_SEC;
    aux->reloaded |= run->must_restore;
    LAP(s, run_ns);
    /* An earlier run's TLB entry may have hidden a fault from this one. */
    if (run->must_restore && nyx_ram_first_unmapping(s) && run->has_old_tlb &&
        nyx_is_regular(result)) {
        if (!runs_batch(s)) {
            nyx_input_recall(s);
        }
        start_run(s);
        return;
    }
    if (runs_batch(s)) {
        goes_on = horus_batch_settle(s->host.batch, result, &s->trace.coverage,
                                     s->host.seen);
    } else if (s->host.batch) {
        horus_batch_judge(s->host.batch, &s->trace.coverage, s->host.seen);
    }
    LAP(s, novelty_ns);
    if (!goes_on) {
        nyx_trace_publish(s);
        take_turns(s, result);
    }
    start_run(s);
}

void nyx_run_acquire(NyxState *s)
{
    if (s->run.has_snapshot) {
        nyx_trace_acquire(s);
        restart_timeout(s);
    }
}

void nyx_run_release(NyxState *s, bool starved)
{
    if (!s->run.has_snapshot) {
        s->setup->released = true;
        return;
    }
    s->run.release_result = starved ? NYX_RESULT_STARVED : NYX_RESULT_SUCCESS;
    nyx_trace_release(s);
    if (restores_after(s, s->run.release_result)) {
        nyx_run_end(s, s->run.release_result);
    }
}

void nyx_run_next(NyxState *s)
{
    if (s->run.agent.has_input) {
        s->run.agent.has_input = false;
        if (s->run.agent.acquires_at_start) {
            nyx_run_acquire(s);
        }
    } else if (s->run.has_snapshot) {
        nyx_run_end(s, s->run.release_result);
    } else if (!s->setup->released) {
        s->host.aux->state = NYX_STATE_LOADER;
        nyx_host_turn(s, NYX_RESULT_SUCCESS);
    } else if (!s->setup->agent_config_set) {
        nyx_abort(s,
                  "the agent must call SET_AGENT_CONFIG before NEXT_PAYLOAD");
    } else {
        nyx_snapshot_take(s);
        await_first_input(s);
    }
}

bool nyx_run_attend(NyxState *s)
{
    NyxRun *run = &s->run;

    if (nyx_debug_stops(s)) {
        return true;
    }
    if (run->call.pending) {
        run->call.pending = false;
        nyx_serve_call(s, &run->call);
    } else if (run->stop_reason && !run->has_snapshot) {
        nyx_abort(s, "%s", run->stop_reason);
    } else if (run->stop_reason) {
        nyx_host_set_text(s, run->stop_reason);
        nyx_run_end(s, NYX_RESULT_CRASH);
    } else if (run->overdue ||
               qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) >= run->deadline_ns) {
        nyx_run_end(s, NYX_RESULT_TIMEOUT);
    } else if (!run->has_snapshot && s->options.load_snapshot) {
        nyx_snapshot_load(s);
        await_first_input(s);
    } else {
        return false;
    }
    return true;
}

void nyx_run_crash_soon(NyxState *s, const char *reason)
{
    s->run.stop_reason = reason;
    cpu_exit(s->cpu);
}

bool nyx_guest_stops_machine(void)
{
    NyxState *s = nyx_device;

    if (!s || !s->run.active || !qemu_in_vcpu_thread()) {
        return false;
    }
    nyx_run_crash_soon(s, NYX_RESET_MESSAGE);
    return true;
}

static void wake_cpu(CPUState *cpu G_GNUC_UNUSED,
                     run_on_cpu_data data G_GNUC_UNUSED)
{
}

/* Polls, so that a run need not read the host's clock or set a timer. */
static void check_wall_clock(void *opaque)
{
    NyxState *s = opaque;
    NyxRun *run = &s->run;
    int64_t now_ms = qemu_clock_get_ms(QEMU_CLOCK_REALTIME);
    int64_t limit_ms =
        MAX(s->options.wall_timeout_ms, s->host.timeout_ns / SCALE_MS);

    if (!run->active || run->serial != run->watched_serial ||
        cpu_is_stopped(s->cpu)) {
        run->watched_serial = run->serial;
        run->watched_since_ms = now_ms;
    } else if (now_ms - run->watched_since_ms >= limit_ms) {
        run->overdue = true;
        async_run_on_cpu(s->cpu, wake_cpu, RUN_ON_CPU_NULL);
    }
    timer_mod(run->watchdog, now_ms + WATCHDOG_PERIOD_MS);
}

void nyx_run_init(NyxState *s)
{
    s->run.deadline_ns = NO_DEADLINE;
    s->run.watchdog = timer_new_ms(QEMU_CLOCK_REALTIME, check_wall_clock, s);
    timer_mod(s->run.watchdog, 0);
}
