/* SPDX-License-Identifier: MIT */
#include "sum_search.h"

#include "bits.h"

enum {
	/* The field, and each end of the range, is near one of the first or last so many witnesses.
	 */
	OUTERMOST = 12,
	/* Bytes that the target tests before the checksum are no witnesses, yet may be covered. */
	REACH = 32,
	INNER_FIELD_REACH = 32,
	MISSED_WEIGHT = 4,
};

struct search {
	struct horus_sum *best;
	const uint8_t *marks;
	uint32_t witnesses;
	uint32_t outermost[2 * OUTERMOST], count;
	uint32_t least_misfit;
	uint64_t work;
};

static void list_outermost(struct search *s)
{
	uint32_t size = s->best->model.size;

	for (uint32_t at = 0; at < size; at++)
		s->witnesses += s->marks[at] == HORUS_MARK_WITNESS;
	for (uint32_t at = 0, seen = 0; at < size; at++)
		if (s->marks[at] == HORUS_MARK_WITNESS &&
		    (seen++ < OUTERMOST || seen + OUTERMOST > s->witnesses))
			s->outermost[s->count++] = at;
}

static void try_field(struct search *s, struct horus_sum sum, uint32_t value, uint32_t covered)
{
	uint32_t width = horus_sum_algorithms[sum.algorithm].width;
	uint32_t misfit = sum.end - sum.start - covered + MISSED_WEIGHT * (s->witnesses - covered);

	s->work++;
	if (!value || sum.field + width > sum.model.size || misfit >= s->least_misfit)
		return;
	for (int big = 0; big < 2; big++) {
		if (load(sum.model.data + sum.field, width, big) == value) {
			*s->best = sum;
			s->best->big_endian = big;
			s->least_misfit = misfit;
		}
	}
}

/* Tries each end. With `is_inner`, the field is given, and lies in the range. */
static void scan(struct search *s, struct horus_sum sum, bool is_inner)
{
	const struct horus_sum_algorithm *a = &horus_sum_algorithms[sum.algorithm];
	uint32_t state = a->initial, covered = 0, last = s->outermost[s->count - 1];
	uint32_t limit = smaller(sum.model.size, last + REACH);

	for (uint32_t at = sum.start; at < limit && s->marks[at] != HORUS_MARK_HARMLESS; at++) {
		uint8_t byte = is_inner && at - sum.field < a->width ? 0 : sum.model.data[at];

		s->work++;
		state = horus_sum_update(sum.algorithm, state, &byte, 1);
		covered += s->marks[at] == HORUS_MARK_WITNESS;
		sum.end = at + 1;
		if (!covered || covered + OUTERMOST < s->witnesses)
			continue;
		if (is_inner && sum.field + a->width <= sum.end)
			try_field(s, sum, state ^ a->final_xor, covered);
		for (uint32_t i = 0; !is_inner && i < s->count; i++) {
			sum.field = s->outermost[i];
			if (sum.field >= sum.end || sum.field + a->width <= sum.start)
				try_field(s, sum, state ^ a->final_xor, covered);
		}
	}
}

bool horus_sum_search(struct horus_sum *best, const uint8_t *marks, uint64_t *work)
{
	struct search s = {.best = best, .marks = marks, .least_misfit = UINT32_MAX};
	struct horus_sum sum = *best;
	uint32_t width = horus_sum_algorithms[sum.algorithm].width;

	list_outermost(&s);
	sum.start = 0;
	for (uint32_t i = 0; i < smaller(s.count, OUTERMOST); i++) {
		uint32_t witness = s.outermost[i];

		sum.start = larger(sum.start, witness - smaller(witness, REACH));
		for (; sum.start <= witness; sum.start++) {
			uint32_t limit = smaller(sum.start + INNER_FIELD_REACH, sum.model.size);

			scan(&s, sum, false);
			for (sum.field = sum.start; width > 1 && sum.field < limit;
			     sum.field += width)
				if (marks[sum.field] == HORUS_MARK_WITNESS)
					scan(&s, sum, true);
		}
	}
	*work += s.work;
	return s.least_misfit != UINT32_MAX;
}
