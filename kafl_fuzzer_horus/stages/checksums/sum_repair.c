/* SPDX-License-Identifier: MIT */
#include "sum_repair.h"

#include <stdlib.h>
#include <string.h>

#include "bits.h"

enum {
	CONTEXT = 8, /* bytes on each side by which a place is recognised */
	LENGTH_REACH = 32,
	LENGTH_MIN = 8,
	HEADER_MAX = 8, /* between a length field and where it counts from */
};

/* What may decide where a mutant's range ends. Only the target knows which does. */
enum rule {
	BY_LENGTH_FIELD,
	BY_INPUT_END,
	BY_CONTEXT,
	BY_OLD_LENGTH,
	RULES
};

static uint32_t width_of(const struct horus_sum *sum)
{
	return horus_sum_algorithms[sum->algorithm].width;
}

/* With a field that follows the range. */
static uint32_t outer_end(const struct horus_sum *sum)
{
	return larger(sum->end, sum->field + width_of(sum));
}

static uint32_t total_in(const struct horus_sum *sum, const uint8_t *data)
{
	return horus_sum_total(sum->algorithm, sum->big_endian, data + sum->start,
			       sum->end - sum->start);
}

static uint32_t field_in(const struct horus_sum *sum, const uint8_t *data)
{
	return load(data + sum->field, width_of(sum), sum->big_endian);
}

static uint32_t right_field(const struct horus_sum *sum, const uint8_t *data)
{
	static const uint8_t zeros[4];
	const struct horus_sum_algorithm *a = &horus_sum_algorithms[sum->algorithm];
	uint32_t state = a->initial, at = sum->start;

	if (horus_sum_is_balanced(sum->algorithm))
		return horus_sum_balance(sum->algorithm, field_in(sum, data), total_in(sum, data),
					 sum->total);
	if (sum->field >= at && sum->field + a->width <= sum->end) {
		state = horus_sum_update(sum->algorithm, state, data + at, sum->field - at);
		state = horus_sum_update(sum->algorithm, state, zeros, a->width);
		at = sum->field + a->width;
	}
	return horus_sum_update(sum->algorithm, state, data + at, sum->end - at) ^ a->final_xor;
}

static bool could_be_length(const struct horus_sum *sum, int64_t at, int64_t value)
{
	int64_t base = sum->end - value, outer_base = outer_end(sum) - value;

	return value >= LENGTH_MIN && (!base || !outer_base || base == sum->start ||
				       outer_base == sum->start || llabs(base - at) <= HEADER_MAX);
}

void horus_sum_prepare(struct horus_sum *sum)
{
	uint32_t at = sum->start - smaller(sum->start, LENGTH_REACH);

	if (horus_sum_is_balanced(sum->algorithm))
		sum->total = total_in(sum, sum->model.data);
	sum->has_length = false;
	for (; at + 2 <= smaller(sum->end, sum->start + LENGTH_REACH); at++) {
		/* A small number with zeros on both sides reads alike in both orders. */
		for (int big = 0; big < 2; big++) {
			if (could_be_length(sum, at, load(sum->model.data + at, 2, big)) &&
			    !(sum->has_length && at % 2)) {
				sum->has_length = true;
				sum->length_is_big_endian = big;
				sum->length_at = at;
			}
		}
		if (sum->has_length && at % 2 == 0)
			return;
	}
}

static uint32_t likeness(struct horus_bytes model, int64_t from, struct horus_bytes input,
			 int64_t to)
{
	uint32_t same = 0;

	for (int64_t i = -CONTEXT; i < CONTEXT; i++)
		same += from + i >= 0 && from + i < model.size && to + i >= 0 &&
			to + i < input.size && model.data[from + i] == input.data[to + i];
	return same;
}

/* Where an offset of the model has gone. The result may lie outside the input. */
static int64_t follow(struct horus_bytes model, uint32_t offset, struct horus_bytes input)
{
	int64_t shifted = (int64_t)offset + input.size - model.size;
	uint32_t if_kept, if_shifted;

	if (!offset || input.size == model.size)
		return offset;
	if_kept = likeness(model, offset, input, offset);
	if_shifted = likeness(model, offset, input, shifted);
	if (larger(if_kept, if_shifted) < CONTEXT && offset + CONTEXT / 2 <= model.size) {
		const uint8_t *match =
			memmem(input.data, input.size, model.data + offset, CONTEXT / 2);

		if (match && likeness(model, offset, input, match - input.data) >= CONTEXT)
			return match - input.data;
	}
	return if_shifted > if_kept ? shifted : offset;
}

static int64_t length_change(const struct horus_sum *sum, struct horus_bytes input)
{
	int64_t at = follow(sum->model, sum->length_at, input);

	if (at < 0 || at + 2 > input.size)
		return 0;
	return (int64_t)load(input.data + at, 2, sum->length_is_big_endian) -
	       (int64_t)load(sum->model.data + sum->length_at, 2, sum->length_is_big_endian);
}

/* By `rule`, or else by the next one that applies. */
static int64_t moved_end(const struct horus_sum *sum, struct horus_bytes input, int64_t start,
			 enum rule rule)
{
	int64_t kept = start + sum->end - sum->start, tail = outer_end(sum) - sum->end;

	if (rule == BY_LENGTH_FIELD && sum->has_length) {
		int64_t end = kept + length_change(sum, input);

		if (end > start && end + tail <= input.size)
			return end;
	}
	if (rule <= BY_INPUT_END && outer_end(sum) == sum->model.size)
		return input.size - tail;
	return rule <= BY_CONTEXT ? follow(sum->model, sum->end, input) : kept;
}

/* False if the input has no room for it. */
static bool move(struct horus_sum *sum, struct horus_bytes input, enum rule rule)
{
	int64_t start = follow(sum->model, sum->start, input), width = width_of(sum);
	int64_t end = moved_end(sum, input, start, rule), field = start + sum->field - sum->start;
	bool is_inside = sum->field >= sum->start && sum->field < sum->end;

	if (sum->field >= sum->end)
		field = end + sum->field - sum->end;
	else if (sum->field + width < sum->start)
		field = follow(sum->model, sum->field, input);
	else if (horus_sum_is_balanced(sum->algorithm) && field + width > end)
		field = end - width - (end - start) % width;
	if (start < 0 || end <= start || end > input.size || field < (is_inside ? start : 0) ||
	    field + width > (is_inside ? end : input.size))
		return false;
	sum->start = start;
	sum->end = end;
	sum->field = field;
	return true;
}

void horus_sums_repair(const struct horus_sum *sums, uint32_t count, uint64_t chance, uint8_t *data,
		       uint32_t size)
{
	for (uint32_t i = 0; i < count; i++) {
		struct horus_sum sum = sums[i];
		uint32_t turn = mix(mix(chance, size), i) % 8;
		enum rule rule = turn < 5   ? BY_LENGTH_FIELD
				 : turn < 7 ? BY_INPUT_END
					    : BY_OLD_LENGTH;

		if (move(&sum, (struct horus_bytes){data, size}, rule))
			store(data + sum.field, right_field(&sum, data), width_of(&sum),
			      sum.big_endian);
	}
}

void horus_sums_repair_batch(const struct horus_sum *sums, uint32_t count, uint64_t chance,
			     HorusBatch *batch)
{
	for (uint32_t i = 0; i < batch->count; i++)
		horus_sums_repair(sums, count, chance + i, batch->data + batch->inputs[i].offset,
				  batch->inputs[i].length);
}

uint32_t horus_sums_holding(const struct horus_sum *sums, uint32_t count, struct horus_bytes input,
			    struct horus_sum *found)
{
	struct horus_sum *next = found;

	for (uint32_t i = 0; i < count; i++) {
		for (enum rule rule = 0; rule < RULES; rule++) {
			*next = sums[i];
			/* Many sums of zeros are zero, so that proves nothing. */
			if (move(next, input, rule) &&
			    field_in(next, input.data) == right_field(next, input.data) &&
			    (field_in(next, input.data) ||
			     horus_sum_is_balanced(next->algorithm))) {
				next++->model = input;
				break;
			}
		}
	}
	return next - found;
}
