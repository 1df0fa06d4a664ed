/* SPDX-License-Identifier: GPL-2.0-or-later OR MIT */
/*
 * How often each traced instruction has run, in the file horus_executed_N.
 * The portable VM keeps it under executed=on, and never clears it.
 */
#ifndef HORUS_EXECUTED_H
#define HORUS_EXECUTED_H

#include <stdint.h>

enum {
    HORUS_INSTRUCTIONS_MAX = 1 << 22
};

typedef struct HorusInstruction {
    uint64_t address; /* guest-virtual */
    uint64_t runs; /* 0 if it was only translated */
    uint64_t branches[2]; /* of a conditional jump: not taken, taken */
} HorusInstruction;

typedef struct HorusExecuted {
    uint64_t count;
    /* The last one stands for all that found no room. */
    HorusInstruction instructions[HORUS_INSTRUCTIONS_MAX + 1];
} HorusExecuted;

_Static_assert(sizeof(HorusInstruction) == 32, "shared with the worker");

#endif
