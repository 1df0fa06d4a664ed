/* SPDX-License-Identifier: MIT */
/* For each edge, how many corpus entries reach it and which does so most cheaply. */
#ifndef HORUS_RANKING_H
#define HORUS_RANKING_H

#include <stdint.h>

struct horus_edge_rank {
	uint32_t entries;
	uint32_t cheapest; /* the entry's position in the corpus */
	float cost;
};

/*
 * Adds the entry at `position`, with edges as horus_list_edges() gives them. `won` counts, by
 * position, the edges for which each entry is the cheapest.
 */
void horus_rank_entry(struct horus_edge_rank *ranks, uint32_t *won, uint32_t position, float cost,
		      const uint32_t *edges, uint32_t count);

/* Copies to `fresh` the edges whose bucket `seen` lacks, and returns how many. */
uint32_t horus_fresh_edges(const uint8_t *seen, const uint32_t *edges, uint32_t count,
			   uint32_t *fresh);

/* Whether every edge lies inside a map of `size` counters. */
_Bool horus_edges_fit(const uint32_t *edges, uint32_t count, uint32_t size);

#endif
