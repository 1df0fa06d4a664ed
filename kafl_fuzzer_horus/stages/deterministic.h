/* SPDX-License-Identifier: MIT */
/* The deterministic stage: every small change at every offset, a batch at a time. */
#ifndef HORUS_DETERMINISTIC_H
#define HORUS_DETERMINISTIC_H

#include "batch.h"

enum horus_deterministic_phase {
	HORUS_FLIP_BYTES,
	HORUS_FLIP_BITS,
	HORUS_ADD,
	HORUS_SET_BOUNDARIES,
};

struct horus_deterministic {
	const uint8_t *data;
	const uint8_t *wanted; /* not 0 for each offset to change */
	uint32_t size;
	uint32_t arithmetic_max;
	enum horus_deterministic_phase phase;
	/* The next change. The phase is over once `offset` is `size`. */
	uint32_t offset;
	uint32_t step;
};

/* Replaces the batch, which has room for `batch_bytes`, with up to `count` further mutants. */
void horus_deterministic_fill(struct horus_deterministic *state, HorusBatch *batch,
			      uint32_t batch_bytes, uint32_t count);

#endif
