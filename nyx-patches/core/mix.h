/* SPDX-License-Identifier: GPL-2.0-or-later OR MIT */
#ifndef HORUS_MIX_H
#define HORUS_MIX_H

#include <stdint.h>

/* A cheap bijection in which every input bit reaches every output bit. */
static inline uint64_t horus_mix(uint64_t value)
{
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93ull;
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93ull;
    return value ^ value >> 32;
}

#endif
