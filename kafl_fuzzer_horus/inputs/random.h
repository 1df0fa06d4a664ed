/* SPDX-License-Identifier: MIT */
#ifndef HORUS_RANDOM_H
#define HORUS_RANDOM_H

#include "mix.h"

static inline uint64_t random_word(uint64_t *state)
{
	return horus_mix(*state += 0x9e3779b97f4a7c15ull);
}

/* 0 if `limit` is. */
static inline uint32_t random_below(uint64_t *state, uint32_t limit)
{
	return (uint64_t)(uint32_t)random_word(state) * limit >> 32;
}

#endif
