/* SPDX-License-Identifier: GPL-2.0-or-later OR MIT */
/* Does a run's coverage map show anything new? Both worker and VM link this. */
#ifndef HORUS_NOVELTY_H
#define HORUS_NOVELTY_H

#include <stdint.h>

enum {
    HORUS_LINE_SIZE = 64
};

enum horus_novelty {
    HORUS_NOTHING_NEW = 0,
    HORUS_NEW_COUNT = 1, /* a known edge, with its hit count in a new bucket */
    HORUS_NEW_EDGE = 2,
};

typedef struct HorusCoverage {
    uint8_t *counters;
    /* Each counter's index in the bitmap. NULL if they are the bitmap. */
    uint32_t *indices;
    uint32_t line_count;
} HorusCoverage;

/*
 * `seen` has a byte for each counter, and in it a bit for each bucket.
 * `*path` gets a hash of the edges and their buckets, which is never 0.
 */
enum horus_novelty horus_check_novelty(const HorusCoverage *coverage,
                                       const uint8_t *seen, uint64_t *path);

/* Writes `index << 8 | bucket` for each edge hit, and returns how many. */
uint32_t horus_list_edges(const HorusCoverage *coverage, uint32_t *edges);

/* Marks listed edges as seen, and says how new they were. */
enum horus_novelty horus_merge_edges(uint8_t *seen, const uint32_t *edges,
                                     uint32_t count);

void horus_clear_coverage(const HorusCoverage *coverage);

#endif
