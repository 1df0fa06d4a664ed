/* SPDX-License-Identifier: GPL-2.0-or-later OR MIT */
#include "novelty.h"

#include <string.h>

#include "mix.h"

#define LINE_WORDS (HORUS_LINE_SIZE / 8)

/* kAFL's buckets. */
static const uint8_t bucket_of[256] = {
    [1] = 1,         [2] = 2,          [3] = 4,           [4 ... 7] = 8,
    [8 ... 15] = 16, [16 ... 31] = 32, [32 ... 127] = 64, [128 ... 255] = 128,
};

/* Bit n is set if counter n of the line is not zero. */
static inline uint64_t hit_mask(const uint8_t *line)
{
    const uint64_t low_bits = 0x7f7f7f7f7f7f7f7full;
    uint64_t words[LINE_WORDS], any = 0, mask = 0;

    memcpy(words, line, sizeof(words));
    for (unsigned i = 0; i < LINE_WORDS; i++) {
        any |= words[i];
    }
    for (unsigned i = 0; any && i < LINE_WORDS; i++) {
        uint64_t tops =
            (((words[i] & low_bits) + low_bits) | words[i]) & ~low_bits;

        /* The product gathers the eight top bits in its highest byte. */
        mask |= (tops * 0x0002040810204081ull >> 56) << 8 * i;
    }
    return mask;
}

static inline __attribute__((always_inline)) void
for_each_edge(const HorusCoverage *coverage,
              void (*visit)(void *state, uint32_t edge), void *state)
{
    const uint8_t *counters = coverage->counters;
    const uint32_t *indices = coverage->indices;
    uint32_t size = coverage->line_count * HORUS_LINE_SIZE;

    for (uint32_t line = 0; line < size; line += HORUS_LINE_SIZE) {
        for (uint64_t hits = hit_mask(counters + line); hits;
             hits &= hits - 1) {
            uint32_t at = line + __builtin_ctzll(hits);

            visit(state,
                  (indices ? indices[at] : at) << 8 | bucket_of[counters[at]]);
        }
    }
}

static enum horus_novelty raise_novelty(enum horus_novelty so_far,
                                        const uint8_t *seen, uint32_t edge)
{
    uint8_t known = seen[edge >> 8];

    if (__builtin_expect(known & edge, 1)) {
        return so_far;
    }
    return !known || so_far == HORUS_NEW_EDGE ? HORUS_NEW_EDGE
                                              : HORUS_NEW_COUNT;
}

typedef struct Check {
    const uint8_t *seen;
    uint64_t path;
    enum horus_novelty novelty;
} Check;

static inline void check_edge(void *state, uint32_t edge)
{
    Check *check = state;

    /* A sum, so that the order of the counters does not matter. */
    check->path += horus_mix(edge);
    check->novelty = raise_novelty(check->novelty, check->seen, edge);
}

enum horus_novelty horus_check_novelty(const HorusCoverage *coverage,
                                       const uint8_t *seen, uint64_t *path)
{
    Check check = {.seen = seen};

    for_each_edge(coverage, check_edge, &check);
    *path = check.path | 1;
    return check.novelty;
}

static inline void append_edge(void *state, uint32_t edge)
{
    uint32_t **end = state;

    *(*end)++ = edge;
}

uint32_t horus_list_edges(const HorusCoverage *coverage, uint32_t *edges)
{
    uint32_t *end = edges;

    for_each_edge(coverage, append_edge, &end);
    return end - edges;
}

enum horus_novelty horus_merge_edges(uint8_t *seen, const uint32_t *edges,
                                     uint32_t count)
{
    enum horus_novelty novelty = HORUS_NOTHING_NEW;

    for (uint32_t i = 0; i < count; i++) {
        novelty = raise_novelty(novelty, seen, edges[i]);
        seen[edges[i] >> 8] |= (uint8_t)edges[i];
    }
    return novelty;
}

void horus_clear_coverage(const HorusCoverage *coverage)
{
    memset(coverage->counters, 0, coverage->line_count * HORUS_LINE_SIZE);
}
