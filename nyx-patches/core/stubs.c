/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "stubs.h"

#include <stdlib.h>
#include <string.h>

#include "horus_stub.h"

bool horus_stubs_open(HorusStubs *stubs, const HorusLayout *layout,
                      HorusLayout *published, int fd)
{
    for (uint32_t i = 0; i < layout->chunk_count; i++) {
        const VirtualChunk *chunk = &layout->chunks[i];
        HorusStub *stub = &stubs->stubs[stubs->count];

        if (chunk->region.kind != HORUS_REGION_STUB) {
            continue;
        }
        *stub = (HorusStub){
            .chunk = chunk,
            .view = horus_map_areas(fd, &layout->areas[chunk->first_area],
                                    chunk->area_count),
            .saved = malloc(chunk->region.length),
            .announced = &published->written[i],
        };
        if (!stub->view || !stub->saved) {
            return false;
        }
        memcpy(stub->saved, stub->view, chunk->region.length);
        stubs->count++;
    }
    return true;
}

void horus_stubs_take_writes(HorusStubs *stubs)
{
    for (uint32_t i = 0; i < stubs->count; i++) {
        HorusStub *stub = &stubs->stubs[i];
        uint32_t before = stub->written, now = *stub->announced;
        uint32_t length = stub->chunk->region.length;

        stub->written = now < length ? now : length;
        *stub->announced = 0;
        horus_stub_undo(stub, 0, before);
        horus_stub_undo(stub, 0, sizeof(struct horus_stub_header));
    }
}

void horus_stubs_keep_writes(HorusStubs *stubs)
{
    for (uint32_t i = 0; i < stubs->count; i++) {
        *stubs->stubs[i].announced = stubs->stubs[i].written;
    }
}

void horus_stub_undo(const HorusStub *stub, uint64_t start, uint64_t end)
{
    start = start < stub->written ? stub->written : start;
    if (start < end) {
        memcpy(stub->view + start, stub->saved + start, end - start);
    }
}
