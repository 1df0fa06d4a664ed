/* SPDX-License-Identifier: MIT */
/* The edges seen so far, by id. Lists of edges are as horus_list_edges() gives them. */
#ifndef HORUS_EDGE_MAP_H
#define HORUS_EDGE_MAP_H

#include <stdbool.h>

#include "novelty.h"

struct horus_edge_slot {
	uint64_t edge; /* with a bit for each bucket, or an IJON slot's maximum; 0 if it is free */
	/* How many corpus entries reach it, and the position of the one that does so most cheaply.
	 */
	uint32_t entries;
	uint32_t cheapest;
	float cost;
};

/* Whoever adds to it first sees to it that some slots will stay free. */
struct horus_edge_map {
	struct horus_edge_slot *slots;
	uint32_t size; /* a power of two */
	uint32_t used;
	uint32_t ijon_used;
};

/* Moves the map into these slots, which are zero. */
void horus_move_edges(struct horus_edge_map *map, struct horus_edge_slot *slots, uint32_t size);

/* The free slot that it would get, if the edge is not there. */
struct horus_edge_slot *horus_find_edge(const struct horus_edge_map *map, uint64_t edge);

/* Copies to `fresh` the edges that are at least that new, and returns how many. */
uint32_t horus_fresh_edges(const struct horus_edge_map *map, const uint64_t *edges, uint32_t count,
			   enum horus_novelty at_least, uint64_t *fresh);

/* Marks the edges as seen, and says how new they were. */
enum horus_novelty horus_merge_edges(struct horus_edge_map *map, const uint64_t *edges,
				     uint32_t count);

/*
 * Ranks the entry at `position`, whose edges have been merged: first as new, and again whenever
 * it gets cheaper. `won` counts, by position, the edges for which each entry is the cheapest.
 */
void horus_rank_entry(const struct horus_edge_map *map, uint32_t *won, uint32_t position,
		      bool is_new, float cost, const uint64_t *edges, uint32_t count);

/* Adds the buckets to kAFL's kind of map, whose `size` is a power of two. */
void horus_hash_edges(const struct horus_edge_map *map, uint8_t *bitmap, uint32_t size);

#endif
