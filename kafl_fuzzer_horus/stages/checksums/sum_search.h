/* SPDX-License-Identifier: MIT */
/* Looks in an input for a field that holds the checksum of a range. */
#ifndef HORUS_SUM_SEARCH_H
#define HORUS_SUM_SEARCH_H

#include "sum_repair.h"

/* What a change to one byte does to the run. */
enum horus_sum_mark {
	HORUS_MARK_UNCLEAR, /* something else, or it was not tried */
	HORUS_MARK_HARMLESS,
	HORUS_MARK_WITNESS /* it fails in the way that the checksum is to explain */
};

/*
 * Fills in the range and field that fit `marks` best, for the model and the algorithm in `sum`,
 * which is not a balanced one. There is a mark for each byte. Adds the bytes summed to `work`.
 */
bool horus_sum_search(struct horus_sum *sum, const uint8_t *marks, uint64_t *work);

#endif
