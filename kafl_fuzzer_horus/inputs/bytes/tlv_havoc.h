/* SPDX-License-Identifier: MIT */
/* Mutants with one record changed, dropped or added, and every length around it corrected. */
#ifndef HORUS_TLV_HAVOC_H
#define HORUS_TLV_HAVOC_H

#include "havoc.h"
#include "tlv.h"

/* Replaces the batch with up to `count` mutants. `input` has records, and fits `max_size`. */
void horus_tlv_fill(struct horus_havoc *havoc, HorusBatch *batch, const struct horus_tlv *input,
		    const struct horus_tlv *partner, uint32_t count);

#endif
