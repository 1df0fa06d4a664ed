/* SPDX-License-Identifier: MIT */
#include "ranking.h"

void horus_rank_entry(struct horus_edge_rank *ranks, uint32_t *won, uint32_t position, float cost,
		      const uint32_t *edges, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		struct horus_edge_rank *rank = &ranks[edges[i] >> 8];

		if (!rank->entries || cost < rank->cost) {
			if (rank->entries)
				won[rank->cheapest]--;
			won[position]++;
			rank->cheapest = position;
			rank->cost = cost;
		}
		rank->entries++;
	}
}

uint32_t horus_fresh_edges(const uint8_t *seen, const uint32_t *edges, uint32_t count,
			   uint32_t *fresh)
{
	uint32_t found = 0;

	for (uint32_t i = 0; i < count; i++)
		if (!(seen[edges[i] >> 8] & edges[i]))
			fresh[found++] = edges[i];
	return found;
}

_Bool horus_edges_fit(const uint32_t *edges, uint32_t count, uint32_t size)
{
	uint32_t all = 0;

	for (uint32_t i = 0; i < count; i++)
		all |= edges[i] >> 8;
	return all < size;
}
