/* SPDX-License-Identifier: MIT */
/* Grimoire's mutants: parts of known inputs, put into the gaps of another. */
#ifndef HORUS_GRIMOIRE_H
#define HORUS_GRIMOIRE_H

#include "havoc.h"

/* An input less what it can do without. `gaps` are ascending offsets, from 0 to the size. */
struct horus_outline {
	struct horus_bytes text;
	const uint32_t *gaps;
	uint32_t gap_count; /* at least 2 */
};

/* Replaces the batch with up to `count` mutants of `outline`, which is one of `pool`. */
void horus_grimoire_fill(struct horus_havoc *havoc, HorusBatch *batch,
			 const struct horus_outline *outline, const struct horus_outline *pool,
			 uint32_t pool_size, uint32_t count);

#endif
