/* SPDX-License-Identifier: MIT */
/* Stacks of random mutations, written straight into a batch. */
#ifndef HORUS_HAVOC_H
#define HORUS_HAVOC_H

#include "batch.h"

struct horus_bytes {
	const uint8_t *data;
	uint32_t size;
};

struct horus_havoc {
	uint64_t random;
	uint32_t max_size; /* of a mutant; at least 1 */
	uint32_t batch_bytes; /* room in the batch; at least `max_size` */
	struct horus_bytes *tokens;
	uint32_t token_count;
};

/* Replaces the batch with up to `count` mutants. `partner`, if not empty, is spliced in. */
void horus_havoc_fill(struct horus_havoc *havoc, HorusBatch *batch, struct horus_bytes input,
		      struct horus_bytes partner, uint32_t count);

/* One mutation in place, of at least one byte and at most `max_size`. Returns the new size. */
uint32_t horus_havoc_change(struct horus_havoc *havoc, uint8_t *data, uint32_t size,
			    uint32_t max_size);

#endif
