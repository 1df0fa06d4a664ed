// SPDX-License-Identifier: MIT
/* Binary integers: 1 to 8 bytes, either byte order, zero- or sign-extended, whole or in halves. */
#include <string.h>

#include "analysis.h"

/* A byte that merely looks like the operand is believed if this few others do too. */
enum {
	LOOKALIKES_MAX = 2
};

struct fields {
	struct rq_field found[FIELDS_PER_OPERAND];
	unsigned count;
	bool follow;
};

/* Fields that the operand follows displace those that only look like it. */
static void keep_field(struct fields *fields, struct rq_field field)
{
	if (field.follows && !fields->follow)
		*fields = (struct fields){.follow = true};
	if (field.follows == fields->follow && fields->count < FIELDS_PER_OPERAND)
		fields->found[fields->count++] = field;
}

static bool explains_reference(const struct analysis *analysis, const struct operand *operand,
			       uint32_t offset, unsigned size, bool big)
{
	uint64_t value = load(analysis->request->reference + offset, size, big);
	uint64_t extended = low_bytes(sign_extend(value, size), operand->comparison->width);

	return reference_had(analysis, operand, value) ||
	       (extended != value && reference_had(analysis, operand, extended));
}

/* Takes the widest field around the operand's `least` low bytes, which are at `offset`. */
static void widen_field(const struct analysis *analysis, const struct operand *operand,
			uint32_t offset, unsigned least, bool big, struct fields *fields)
{
	const struct rq_request *request = analysis->request;
	unsigned room = big ? offset + least : request->size - offset, size = least;

	while (size < smaller(room, operand->comparison->width) &&
	       request->input[big ? offset + least - 1 - size : offset + size] ==
		       (uint8_t)(operand->value >> 8 * size))
		size++;
	for (; size >= least; size--) {
		uint32_t start = big ? offset + least - size : offset;

		if (big && size == 1)
			return; /* the little-endian search has it */
		if (explains_reference(analysis, operand, start, size, big)) {
			keep_field(fields, make_field(analysis, start, size,
						      big ? RQ_BIG_ENDIAN : RQ_LITTLE_ENDIAN));
			return;
		}
	}
}

static void find_fields(struct analysis *analysis, const struct operand *operand, bool big,
			struct fields *fields)
{
	unsigned least = field_size(operand->value, operand->comparison->width);
	const struct rq_comparison *twin = operand->twin;
	struct search search;
	uint8_t pattern[8];
	uint32_t offset;

	store(pattern, operand->value, least, big);
	if (least == 1 && twin && twin->site_total == operand->comparison->site_total) {
		/* One byte is found all over the input; paired with the reference's, it is rare. */
		pattern[1] = twin->operand[operand->side];
		search = search_start(&analysis->haystack, VIEW_PAIRED, pattern, 1);
	} else {
		search = search_start(&analysis->haystack, VIEW_INPUT, pattern, least);
	}
	while (search_next(&search, &offset))
		if (!memcmp(analysis->request->input + offset, pattern, least))
			widen_field(analysis, operand, offset, least, big, fields);
}

static enum rq_rank rank_fields(const struct operand *operand, const struct fields *fields)
{
	const struct rq_comparison *comparison = operand->comparison;

	if (fields->follow)
		return RQ_EXACT;
	if (field_size(operand->value, comparison->width) > 1)
		return RQ_LIKELY;
	/* Small numbers in a loop are mostly its counter. */
	return fields->count <= LOOKALIKES_MAX && comparison->site_total <= STRAIGHT_LINE_TOTAL
		       ? RQ_LIKELY
		       : RQ_GUESS;
}

bool match_integer(struct analysis *analysis, const struct operand *operand)
{
	struct fields fields = {0};
	struct aim aims[AIMS_MAX];
	unsigned aim_count;

	find_fields(analysis, operand, false, &fields);
	find_fields(analysis, operand, true, &fields);
	if (!fields.count)
		return false;
	aim_count = list_aims(operand, rank_fields(operand, &fields), aims);
	for (unsigned i = 0; i < fields.count; i++) {
		struct rq_field field = fields.found[i];

		note_field(analysis, operand, field);
		for (const struct aim *aim = aims; aim < aims + aim_count; aim++) {
			uint8_t bytes[8];

			if (field_size(aim->value, operand->comparison->width) > field.size)
				continue;
			store(bytes, aim->value, field.size, field.encoding == RQ_BIG_ENDIAN);
			propose(analysis, operand, field, aim->rank, bytes, field.size, field.size);
		}
	}
	return fields.follow;
}

static void match_half(struct analysis *analysis, const struct operand *operand,
		       uint64_t reference_value, unsigned size, unsigned shift, bool big)
{
	const struct rq_request *request = analysis->request;
	uint8_t pattern[4], theirs[4], wanted[4];
	struct search search;
	uint32_t offset;

	store(pattern, operand->value >> shift, size, big);
	store(theirs, reference_value >> shift, size, big);
	store(wanted, operand->wanted >> shift, size, big);
	if (!memcmp(pattern, theirs, size))
		return;
	search = search_start(&analysis->haystack, VIEW_INPUT, pattern, size);
	while (search_next(&search, &offset)) {
		if (!memcmp(request->reference + offset, theirs, size)) {
			struct rq_field field = make_field(analysis, offset, size, RQ_SPLIT);

			note_field(analysis, operand, field);
			propose(analysis, operand, field, RQ_EXACT, wanted, size, size);
			return;
		}
	}
}

/* For `(u64)high << 32 | low == K`. The stage joins the edits of one site. */
void match_halves(struct analysis *analysis, const struct operand *operand)
{
	unsigned size = operand->comparison->width / 2;
	const struct rq_comparison *theirs = operand->twin;

	if ((size != 2 && size != 4) || operand->comparison->kind == HORUS_CMP_TEST)
		return;
	for (int i = 0; theirs && i < 4; i++)
		match_half(analysis, operand, theirs->operand[operand->side], size,
			   i / 2 * size * 8, i % 2);
}
