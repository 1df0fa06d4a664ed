/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks the regions that a guest registers and adds them to a layout. */
#ifndef HORUS_REGISTRATION_H
#define HORUS_REGISTRATION_H

#include "layout.h"
#include "paging.h"

typedef struct HorusRefusal {
    enum horus_status status;
    char message[256];
} HorusRefusal;

/* NULL if there is none. */
const VirtualChunk *horus_find_chunk(const HorusLayout *layout, uint32_t kind,
                                     uint32_t id);
/* The chunk of that kind with the lowest id, or NULL. */
const VirtualChunk *horus_first_chunk(const HorusLayout *layout, uint32_t kind);

/*
 * Adds a region of any kind, or replaces the one with its kind and id. After a
 * refusal the layout is of no further use.
 */
bool horus_add_region(HorusLayout *layout, const HorusGuest *guest,
                      const struct horus_region_request *region,
                      HorusRefusal *refusal);

/* Serves the request of `length` bytes at `address`, and answers in it. */
bool horus_register(HorusLayout *layout, const HorusGuest *guest,
                    uint64_t address, uint64_t length, uint32_t payload_size,
                    HorusRefusal *refusal);

void horus_answer(const HorusGuest *guest, uint64_t address, uint64_t length,
                  enum horus_status status);

#endif
