/* SPDX-License-Identifier: MIT */
/* A fixed-size map from hashes to non-zero numbers. A collision costs at most a candidate. */
#ifndef RQ_MAP_H
#define RQ_MAP_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* Bounds the time that a hostile log can cost. */
enum {
	MAP_PROBES_MAX = 64
};

struct map_slot {
	uint32_t tag;
	uint32_t value;
};

struct map {
	struct map_slot *slots;
	size_t mask;
};

static inline bool map_init(struct map *map, size_t entries)
{
	size_t size = 16;

	while (size < entries + entries / 2)
		size *= 2;
	map->mask = size - 1;
	map->slots = calloc(size, sizeof(*map->slots));
	return map->slots;
}

static inline struct map_slot *map_probe(const struct map *map, uint64_t hash)
{
	struct map_slot *slot;

	for (unsigned i = 0; i < MAP_PROBES_MAX; i++) {
		slot = &map->slots[(hash + i) & map->mask];
		if (!slot->value || slot->tag == hash >> 32)
			break;
	}
	return slot;
}

/* Returns 0 for a hash that was never put. */
static inline uint32_t map_get(const struct map *map, uint64_t hash)
{
	const struct map_slot *slot = map_probe(map, hash);

	return slot->tag == hash >> 32 ? slot->value : 0;
}

static inline void map_put(struct map *map, uint64_t hash, uint32_t value)
{
	*map_probe(map, hash) = (struct map_slot){hash >> 32, value};
}

#endif
