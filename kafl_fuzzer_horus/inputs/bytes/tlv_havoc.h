/* SPDX-License-Identifier: MIT */
/* Mutants with one record changed, dropped or added, and every length around it corrected. */
#ifndef HORUS_TLV_HAVOC_H
#define HORUS_TLV_HAVOC_H

#include "havoc.h"
#include "tlv.h"

/* Replaces the batch with up to `count` mutants. `input` has records, and fits `max_size`. */
void horus_tlv_fill(struct horus_havoc *havoc, HorusBatch *batch, const struct horus_tlv *input,
		    const struct horus_tlv *partner, uint32_t count);

/*
 * Writes `input` to `out` with `amount` more copies of one record, or more bytes in one value, and
 * returns its size. `choice` decides which. That is the input's own size if there is no room.
 */
uint32_t horus_tlv_grow(const struct horus_tlv *input, uint64_t choice, uint32_t amount,
			uint8_t *out, uint32_t room);

#endif
