/* SPDX-License-Identifier: GPL-2.0-or-later OR MIT */
/*
 * Worker and VM take turns through a word that both map. That costs half of
 * what a byte each way on Nyx's control socket does.
 */
#ifndef HORUS_TURN_H
#define HORUS_TURN_H

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "batch.h"

#define HORUS_SPIN_NS 200000

static inline void horus_give_turn(HorusTurn *turn, enum horus_side to)
{
    __atomic_store_n(&turn->side, to, __ATOMIC_RELEASE);
    syscall(SYS_futex, &turn->side, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static inline bool horus_has_turn(const HorusTurn *turn, enum horus_side side)
{
    return __atomic_load_n(&turn->side, __ATOMIC_ACQUIRE) == side;
}

static inline int64_t horus_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ll + now.tv_nsec;
}

/* A script and its VM may have a core each, and a core is slow to wake. */
static inline void horus_spin_if_apart(HorusTurn *turn, enum horus_side side)
{
    int cpu = sched_getcpu();

    __atomic_store_n(&turn->cpus[side], cpu, __ATOMIC_RELAXED);
    if (cpu != __atomic_load_n(&turn->cpus[!side], __ATOMIC_RELAXED)) {
        int64_t end_ns = horus_now_ns() + HORUS_SPIN_NS;

        while (!horus_has_turn(turn, side) && horus_now_ns() < end_ns) {
        }
    }
}

/* False after a signal, or when `patience`, which may be NULL, runs out. */
static inline bool horus_await_turn(HorusTurn *turn, enum horus_side side,
                                    const struct timespec *patience)
{
    horus_spin_if_apart(turn, side);
    while (!horus_has_turn(turn, side)) {
        if (syscall(SYS_futex, &turn->side, FUTEX_WAIT, !side, patience, NULL,
                    0) &&
            errno != EAGAIN) {
            return false;
        }
    }
    return true;
}

#endif
