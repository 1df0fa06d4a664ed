/* SPDX-License-Identifier: MIT */
/* Follows a checksum from one input into its mutants, and makes it hold there. */
#ifndef HORUS_SUM_REPAIR_H
#define HORUS_SUM_REPAIR_H

#include "havoc.h"
#include "sum_algorithms.h"

struct horus_sum {
	uint32_t algorithm;
	uint32_t start, end; /* the range that it covers */
	/* What a repair writes. Inside the range it counts as zeros, unless the sum is balanced. */
	uint32_t field;
	bool big_endian;
	struct horus_bytes model; /* an input in which it holds, at those offsets */
	/* Set by horus_sum_prepare(). */
	uint32_t total;
	bool has_length, length_is_big_endian;
	uint32_t length_at; /* two bytes that seem to say where the range ends */
};

void horus_sum_prepare(struct horus_sum *sum);

/* In the order given. Where a range's new end is in doubt, `chance` and the size decide. */
void horus_sums_repair(const struct horus_sum *sums, uint32_t count, uint64_t chance, uint8_t *data,
		       uint32_t size);
void horus_sums_repair_batch(const struct horus_sum *sums, uint32_t count, uint64_t chance,
			     HorusBatch *batch);

/* Lists those that hold in `input`, moved to where they do. Returns how many, `count` at most. */
uint32_t horus_sums_holding(const struct horus_sum *sums, uint32_t count, struct horus_bytes input,
			    struct horus_sum *found);

#endif
