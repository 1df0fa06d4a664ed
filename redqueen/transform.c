// SPDX-License-Identifier: MIT
/*
 * Operands of the form `field + K`, `K - field` and `field ^ K`. K is unknown, but drops out of
 * the difference between two runs, so that is what is looked for.
 */
#include "analysis.h"

struct transform {
	enum rq_encoding encoding;
	unsigned size;
	bool big;
};

/* How far the field moves when the operand goes from `from` to `to`. */
static uint64_t difference(enum rq_encoding encoding, uint64_t from, uint64_t to)
{
	if (encoding == RQ_XORED)
		return from ^ to;
	return encoding == RQ_NEGATED ? from - to : to - from;
}

static unsigned size_to_move(enum rq_encoding encoding, uint64_t from, uint64_t to, unsigned width)
{
	int64_t distance = sign_extend(difference(encoding, from, to), width);

	if (distance >= 0)
		return unsigned_size(distance);
	return unsigned_size(encoding == RQ_XORED ? ~(uint64_t)distance : -(uint64_t)distance);
}

static void propose_moves(struct analysis *analysis, const struct operand *operand,
			  struct transform transform, uint32_t offset)
{
	struct rq_field field = make_field(analysis, offset, transform.size, transform.encoding);
	uint64_t value = load(analysis->request->input + offset, transform.size, transform.big);
	struct aim aims[AIMS_MAX];
	/* One byte in 256 matches by chance. */
	unsigned count = list_aims(operand, transform.size > 1 ? RQ_EXACT : RQ_LIKELY, aims);

	field.follows = transform.size > 1;
	note_field(analysis, operand, field);
	for (unsigned i = 0; i < count; i++) {
		uint64_t move = difference(transform.encoding, operand->value, aims[i].value);
		uint8_t bytes[8];

		store(bytes, transform.encoding == RQ_XORED ? value ^ move : value + move,
		      transform.size, transform.big);
		propose(analysis, operand, field, aims[i].rank, bytes, field.size, field.size);
	}
}

static void find_moved_fields(struct analysis *analysis, const struct operand *operand,
			      struct transform transform, uint64_t moved)
{
	const struct rq_request *request = analysis->request;
	unsigned size = transform.size, gram_size = smaller(size, 4), found = 0;
	/* Borrows run towards the high bytes, so only the low ones can be looked up alone. */
	uint32_t lead = transform.big ? size - gram_size : 0, offset;
	enum view view = transform.big ? VIEW_MINUS_BIG : VIEW_MINUS_LITTLE;
	enum rq_encoding field_move = transform.encoding == RQ_XORED ? RQ_XORED : RQ_ADDED;
	struct search search;
	uint8_t pattern[4];

	store(pattern, moved, gram_size, transform.big);
	search = search_start(&analysis->haystack, field_move == RQ_XORED ? VIEW_XOR : view,
			      pattern, gram_size);
	while (found < FIELDS_PER_OPERAND && search_next(&search, &offset)) {
		uint64_t ours, theirs;

		if (offset < lead || size > request->size - (offset - lead))
			continue;
		ours = load(request->input + offset - lead, size, transform.big);
		theirs = load(request->reference + offset - lead, size, transform.big);
		if (low_bytes(difference(field_move, theirs, ours) ^ moved, size))
			continue;
		propose_moves(analysis, operand, transform, offset - lead);
		found++;
	}
}

void match_transform(struct analysis *analysis, const struct operand *operand)
{
	static const enum rq_encoding encodings[] = {RQ_ADDED, RQ_XORED, RQ_NEGATED};
	const struct rq_comparison *theirs = operand->twin;
	unsigned width = operand->comparison->width;

	for (size_t i = 0; theirs && i < sizeof(encodings) / sizeof(*encodings); i++) {
		struct transform transform = {.encoding = encodings[i], .size = 1};
		uint64_t from = theirs->operand[operand->side];
		uint64_t moved = sign_extend(difference(encodings[i], from, operand->value), width);
		unsigned least = size_to_move(encodings[i], from, operand->value, width);

		if (operand->comparison->kind != HORUS_CMP_TEST)
			least = larger(least, size_to_move(encodings[i], operand->value,
							   operand->wanted, width));
		while (transform.size < least)
			transform.size *= 2;
		if (!moved || candidates_full(&analysis->candidates,
					      transform.size > 1 ? RQ_EXACT : RQ_LIKELY))
			continue;
		find_moved_fields(analysis, operand, transform, moved);
		transform.big = true;
		if (transform.size > 1)
			find_moved_fields(analysis, operand, transform, moved);
	}
}
