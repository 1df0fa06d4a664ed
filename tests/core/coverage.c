/* The novelty check, the map of edges and the ranking, against counting byte by byte. */
#include <stdlib.h>
#include <string.h>

#include "batch.h"
#include "check.h"
#include "edge_map.h"

#define SIZE 512
#define ROUNDS 40

static HorusEdges ours, theirs;

static uint8_t bucket(uint8_t count)
{
	static const int lowest[] = {1, 2, 3, 4, 8, 16, 32, 128};
	uint8_t bit = 0;

	for (int i = 0; i < 8 && count >= lowest[i]; i++)
		bit = 1 << i;
	return bit;
}

static void grow(struct horus_edge_map *map)
{
	struct horus_edge_slot *old = map->slots;

	horus_move_edges(map, calloc(2 * map->size, sizeof(*old)), 2 * map->size);
	free(old);
}

/* One VM has the edges in a bitmap, and another has met them in the opposite order. */
static void check_campaign(void)
{
	uint8_t counters[SIZE] = {0}, seen[SIZE] = {0}, folded[SIZE];
	uint64_t edges[SIZE + HORUS_IJON_SLOTS], fresh[SIZE];
	uint32_t won[ROUNDS] = {0};
	struct horus_edge_map map = {calloc(16, sizeof(*map.slots)), 16, 0, 0};
	HorusCoverage all = {&ours, counters, NULL}, listed = {&theirs, NULL, NULL};

	ours.count = theirs.count = SIZE;
	for (int i = 0; i < SIZE; i++) {
		theirs.ids[i] = SIZE - 1 - i;
		ours.seen[i] = theirs.seen[i] = 0;
	}
	for (int round = 0; round < ROUNDS; round++) {
		enum horus_novelty expected = HORUS_NOTHING_NEW;
		uint32_t count, next = 0, news = 0, reached = 0;
		uint64_t path, other_path;

		horus_clear_coverage(&all);
		for (unsigned hits = below(12); hits; hits--)
			counters[below(24) * 21] = below(256) >> below(8);
		count = horus_list_edges(&all, edges);
		for (uint32_t i = 0; i < SIZE; i++) {
			uint8_t bit = bucket(counters[i]);

			theirs.counters[SIZE - 1 - i] = counters[i];
			CHECK(!bit || edges[next++] == (i << 8 | bit));
			if (bit & ~seen[i]) {
				news++;
				expected = seen[i] && expected != HORUS_NEW_EDGE ? HORUS_NEW_COUNT
										 : HORUS_NEW_EDGE;
			}
			seen[i] |= bit;
			reached += seen[i] != 0;
		}
		CHECK(next == count);
		CHECK(horus_fresh_edges(&map, edges, count, HORUS_NEW_COUNT, fresh) == news);
		CHECK(horus_check_novelty(&all, &path) == expected);
		CHECK(horus_check_novelty(&listed, &other_path) == expected);
		CHECK(path && path == other_path);
		horus_fold_coverage(&listed, folded, SIZE);
		CHECK(!memcmp(folded, counters, SIZE));

		if (map.used + count >= map.size)
			grow(&map);
		CHECK(horus_merge_edges(&map, edges, count) == expected && map.used == reached);
		horus_mark_seen(&all);
		horus_mark_seen(&listed);
		CHECK(horus_check_novelty(&all, &path) == HORUS_NOTHING_NEW);
		memset(folded, 0, SIZE);
		horus_hash_edges(&map, folded, SIZE);
		CHECK(!memcmp(folded, seen, SIZE));

		horus_rank_entry(&map, won, round, true, 50 + below(50), edges, count);
		horus_rank_entry(&map, won, round, false, below(100), edges, count);
		for (int entry = 0; entry <= round; entry++)
			reached -= won[entry];
		CHECK(!reached);
	}
	free(map.slots);
}

/* Only a slot's new maximum is news, however large it is. */
static void check_ijon(void)
{
	uint64_t ijon[HORUS_IJON_SLOTS] = {0}, best[4] = {0}, edges[HORUS_IJON_SLOTS], path;
	struct horus_edge_slot slots[8] = {0};
	struct horus_edge_map map = {slots, 8, 0, 0};
	HorusCoverage coverage = {&ours, NULL, ijon};

	ours.count = 0;
	memset(ours.ijon_seen, 0, sizeof(ours.ijon_seen));
	for (int round = 0; round < ROUNDS; round++) {
		unsigned slot = below(4);
		uint64_t value = (uint64_t)below(256) << below(57);
		enum horus_novelty expected = value > best[slot];

		ijon[slot * 170] = value;
		best[slot] = expected ? value : best[slot];
		CHECK(horus_check_novelty(&coverage, &path) == expected);
		CHECK(horus_merge_edges(&map, edges, horus_list_edges(&coverage, edges)) ==
		      expected);
		CHECK(map.used == map.ijon_used);
		horus_mark_seen(&coverage);
	}
}

int main(void)
{
	for (int campaign = 0; campaign < 200; campaign++) {
		check_campaign();
		check_ijon();
	}
	return 0;
}
