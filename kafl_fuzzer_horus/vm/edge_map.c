/* SPDX-License-Identifier: MIT */
#include "edge_map.h"

#include "mix.h"

static bool is_ijon(uint64_t edge)
{
	return edge >> 8 >> HORUS_IJON_BIT;
}

static uint64_t key_of(uint64_t edge)
{
	return edge >> 8 & (is_ijon(edge) ? UINT64_MAX << HORUS_IJON_VALUE_BITS : UINT64_MAX);
}

struct horus_edge_slot *horus_find_edge(const struct horus_edge_map *map, uint64_t edge)
{
	uint64_t key = key_of(edge);

	for (uint32_t at = horus_mix(key);; at++) {
		struct horus_edge_slot *slot = &map->slots[at & (map->size - 1)];

		if (!slot->edge || key_of(slot->edge) == key)
			return slot;
	}
}

void horus_move_edges(struct horus_edge_map *map, struct horus_edge_slot *slots, uint32_t size)
{
	const struct horus_edge_map old = *map;

	map->slots = slots;
	map->size = size;
	for (uint32_t i = 0; i < old.size; i++)
		if (old.slots[i].edge)
			*horus_find_edge(map, old.slots[i].edge) = old.slots[i];
}

static enum horus_novelty novelty_of(const struct horus_edge_slot *slot, uint64_t edge)
{
	if (is_ijon(edge))
		return edge > slot->edge ? HORUS_NEW_COUNT : HORUS_NOTHING_NEW;
	if (!(uint8_t)(edge & ~slot->edge))
		return HORUS_NOTHING_NEW;
	return slot->edge ? HORUS_NEW_COUNT : HORUS_NEW_EDGE;
}

uint32_t horus_fresh_edges(const struct horus_edge_map *map, const uint64_t *edges, uint32_t count,
			   enum horus_novelty at_least, uint64_t *fresh)
{
	uint32_t found = 0;

	for (uint32_t i = 0; i < count; i++)
		if (novelty_of(horus_find_edge(map, edges[i]), edges[i]) >= at_least)
			fresh[found++] = edges[i];
	return found;
}

enum horus_novelty horus_merge_edges(struct horus_edge_map *map, const uint64_t *edges,
				     uint32_t count)
{
	enum horus_novelty most = HORUS_NOTHING_NEW;

	for (uint32_t i = 0; i < count; i++) {
		struct horus_edge_slot *slot = horus_find_edge(map, edges[i]);
		enum horus_novelty novelty = novelty_of(slot, edges[i]);

		if (!novelty)
			continue;
		most = novelty > most ? novelty : most;
		map->used += !slot->edge;
		map->ijon_used += !slot->edge && is_ijon(edges[i]);
		slot->edge = is_ijon(edges[i]) ? edges[i] : slot->edge | edges[i];
	}
	return most;
}

void horus_rank_entry(const struct horus_edge_map *map, uint32_t *won, uint32_t position,
		      bool is_new, float cost, const uint64_t *edges, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		struct horus_edge_slot *slot = horus_find_edge(map, edges[i]);
		bool is_maximum = is_ijon(edges[i]) && edges[i] == slot->edge;

		if (!slot->edge || (is_ijon(edges[i]) && !is_maximum))
			continue;
		if (!slot->entries || cost < slot->cost || is_maximum) {
			if (slot->entries)
				won[slot->cheapest]--;
			won[position]++;
			slot->cheapest = position;
			slot->cost = cost;
		}
		slot->entries = is_maximum ? 1 : slot->entries + is_new;
	}
}

void horus_hash_edges(const struct horus_edge_map *map, uint8_t *bitmap, uint32_t size)
{
	for (uint32_t i = 0; i < map->size; i++)
		if (map->slots[i].edge && !is_ijon(map->slots[i].edge))
			bitmap[map->slots[i].edge >> 8 & (size - 1)] |= map->slots[i].edge;
}
