/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A stub starts each run as it was at the snapshot, under the bytes that the
 * worker has just written. The VM's own restore has to leave its pages alone.
 */
#ifndef HORUS_STUBS_H
#define HORUS_STUBS_H

#include <stdbool.h>

#include "layout.h"

typedef struct HorusStub {
    const VirtualChunk *chunk;
    uint8_t *view;
    uint8_t *saved;
    uint32_t *announced; /* its entry in the worker's `written` */
    uint32_t written; /* for this run */
} HorusStub;

typedef struct HorusStubs {
    uint32_t count;
    HorusStub stubs[HORUS_CHUNKS_MAX];
} HorusStubs;

/* Saves the stubs in the RAM file `fd`. False, with errno set, on failure. */
bool horus_stubs_open(HorusStubs *stubs, const HorusLayout *layout,
                      HorusLayout *published, int fd);

/* Before each run. Undoes the worker's last writes, and the header. */
void horus_stubs_take_writes(HorusStubs *stubs);

/* For a run that ends before it has used its input: the next one gets it. */
void horus_stubs_keep_writes(HorusStubs *stubs);

/* Undoes the guest's writes from `start` to `end`, which lie in the stub. */
void horus_stub_undo(const HorusStub *stub, uint64_t start, uint64_t end);

#endif
