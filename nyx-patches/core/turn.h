/* SPDX-License-Identifier: GPL-2.0-or-later OR MIT */
/*
 * Worker and VM take turns through a word that both map. That costs half of
 * what a byte each way on Nyx's control socket does.
 */
#ifndef HORUS_TURN_H
#define HORUS_TURN_H

#include <errno.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "batch.h"

static inline void horus_give_turn(uint32_t *turn, enum horus_side to)
{
    __atomic_store_n(turn, to, __ATOMIC_RELEASE);
    syscall(SYS_futex, turn, FUTEX_WAKE, 1, NULL, NULL, 0);
}

/* False after a signal, or when `patience`, which may be NULL, runs out. */
static inline bool horus_await_turn(uint32_t *turn, enum horus_side side,
                                    const struct timespec *patience)
{
    while (__atomic_load_n(turn, __ATOMIC_ACQUIRE) != side) {
        if (syscall(SYS_futex, turn, FUTEX_WAIT, !side, patience, NULL, 0) &&
            errno != EAGAIN) {
            return false;
        }
    }
    return true;
}

#endif
