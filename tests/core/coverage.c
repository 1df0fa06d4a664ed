/* The novelty check and the ranking, against counting byte by byte. */
#include "batch.h"
#include "check.h"
#include "ranking.h"

#define SIZE 512
#define LINES (SIZE / HORUS_LINE_SIZE)
#define ROUNDS 40

static uint8_t bucket(uint8_t count)
{
	static const int lowest[] = {1, 2, 3, 4, 8, 16, 32, 128};
	uint8_t bit = 0;

	for (int i = 0; i < 8 && count >= lowest[i]; i++)
		bit = 1 << i;
	return bit;
}

static void check_campaign(void)
{
	uint8_t counters[SIZE] = {0}, reversed[SIZE], seen[SIZE] = {0};
	uint32_t backwards[SIZE], edges[SIZE], fresh[SIZE], won[ROUNDS] = {0};
	struct horus_edge_rank ranks[SIZE] = {0};
	HorusCoverage all = {counters, NULL, LINES}, listed = {reversed, backwards, LINES};

	for (int i = 0; i < SIZE; i++)
		backwards[i] = SIZE - 1 - i;
	for (int round = 0; round < ROUNDS; round++) {
		enum horus_novelty expected = HORUS_NOTHING_NEW;
		uint32_t count, next = 0, news = 0, reached = 0;
		uint64_t path, other_path;

		horus_clear_coverage(&all);
		for (unsigned hits = below(12); hits; hits--)
			counters[below(24) * 21 + 28] = below(256) >> below(8);
		count = horus_list_edges(&all, edges);
		for (uint32_t i = 0; i < SIZE; i++) {
			uint8_t bit = bucket(counters[i]);

			reversed[backwards[i]] = counters[i];
			CHECK(!bit || edges[next++] == (i << 8 | bit));
			if (bit & ~seen[i]) {
				news++;
				expected = seen[i] && expected != HORUS_NEW_EDGE ? HORUS_NEW_COUNT
										 : HORUS_NEW_EDGE;
			}
		}
		CHECK(next == count && horus_edges_fit(edges, count, SIZE));
		CHECK(horus_fresh_edges(seen, edges, count, fresh) == news);
		CHECK(horus_check_novelty(&all, seen, &path) == expected);
		CHECK(horus_check_novelty(&listed, seen, &other_path) == expected);
		CHECK(path && path == other_path);
		CHECK(horus_merge_edges(seen, edges, count) == expected);
		CHECK(horus_check_novelty(&all, seen, &path) == HORUS_NOTHING_NEW);

		horus_rank_entry(ranks, won, round, below(100), edges, count);
		for (uint32_t i = 0; i < SIZE; i++)
			reached += seen[i] != 0;
		for (int entry = 0; entry <= round; entry++)
			reached -= won[entry];
		CHECK(!reached);
	}
}

int main(void)
{
	for (int campaign = 0; campaign < 200; campaign++)
		check_campaign();
	return 0;
}
