// SPDX-License-Identifier: MIT
/* A count that is checked against a bound shows as operands that draw together. */
#include "bits.h"
#include "log.h"
#include "map.h"

/* Operands further apart are no count and its bound. */
enum {
	GAP_MAX = 1 << 24
};

/* Plus one, as a map holds no zeros. 0 if this is not a comparison that could be of a bound. */
static uint32_t gap_of(const struct rq_comparison *comparison)
{
	uint64_t left = comparison->operand[0], right = comparison->operand[1];
	uint64_t gap = larger(left, right) - smaller(left, right);
	bool orders =
		comparison->kind == HORUS_CMP_COMPARE || comparison->kind == HORUS_CMP_SUBTRACT;

	return orders && gap < GAP_MAX ? gap + 1 : 0;
}

static uint64_t key_of(const struct rq_comparison *comparison, bool left_is_larger)
{
	return mix(comparison->site, left_is_larger);
}

static void note_gap(struct map *gaps, uint64_t key, uint32_t gap)
{
	if (gap && gap - 1 < map_get(gaps, key) - 1)
		map_put(gaps, key, gap);
}

/* The least gap on each side of each site. Equal operands count for both. */
static bool least_gaps(struct map *gaps, const struct rq_log *log)
{
	if (!map_init(gaps, 2 * (size_t)log->count))
		return false;
	for (uint32_t i = 0; i < log->count; i++) {
		const struct rq_comparison *each = &log->comparisons[i];

		note_gap(gaps, key_of(each, each->operand[0] > each->operand[1]), gap_of(each));
		note_gap(gaps, key_of(each, each->operand[0] >= each->operand[1]), gap_of(each));
	}
	return true;
}

size_t rq_approaches(const struct rq_log *log, const struct rq_log *earlier,
		     struct rq_approach *found, size_t capacity)
{
	struct map now = {0}, then = {0};
	uint32_t left = least_gaps(&now, log) && least_gaps(&then, earlier) ? log->count : 0;
	size_t count = 0;

	while (left-- && count < capacity) {
		const struct rq_comparison *each = &log->comparisons[left];

		for (int side = 0; side < 2 && !each->ordinal && count < capacity; side++) {
			uint32_t before = map_get(&then, key_of(each, side));
			uint32_t after = map_get(&now, key_of(each, side));

			if (after && after < before)
				found[count++] =
					(struct rq_approach){each->site, before - 1, after - 1};
		}
	}
	free(now.slots);
	free(then.slots);
	return count;
}
