// SPDX-License-Identifier: MIT
/*
 * Operands of memcmp, strcmp and their kin. The log cannot tell those from other calls, nor
 * where an operand ends, so a length argument and the look of the bytes decide.
 */
#include <string.h>

#include "analysis.h"

/* Characters that must agree before a match is believed, unless the operand ends sooner. */
enum {
	EVIDENCE = 4
};
/* How much of an operand of unknown length is tried as a whole. */
enum {
	BLIND_SIZE = 64
};

struct bytes {
	const uint8_t *at;
	size_t size;
};

static bool is_text(uint8_t byte)
{
	return (byte >= ' ' && byte < 0x7f) || byte == '\t' || byte == '\n' || byte == '\r';
}

size_t text_length(const uint8_t *bytes, size_t size)
{
	size_t length = 0;

	while (length < size && is_text(bytes[length]))
		length++;
	return length == size || !bytes[length] ? length : 0;
}

static size_t wide_length(struct bytes string)
{
	size_t length = 0;

	while (length + 2 <= string.size && load(string.at + length, 2, false))
		length += 2;
	return length;
}

static bool looks_wide(struct bytes string)
{
	return string.size >= 4 && !(string.at[0] | string.at[2]) != !(string.at[1] | string.at[3]);
}

static struct bytes side_of(const struct rq_comparison *comparison, int side)
{
	return (struct bytes){comparison->bytes[side], comparison->operand[side]};
}

/* Writes a string of `length` bytes where the input has one of `old_length`. */
static void propose_string(struct analysis *analysis, const struct operand *operand,
			   struct rq_field field, enum rq_rank rank, struct bytes string,
			   size_t old_length, unsigned unit)
{
	const struct rq_request *request = analysis->request;
	uint8_t text[HORUS_CMP_MEMORY_MAX + 2];
	size_t length = string.size, old_end = field.offset + old_length;
	enum rq_rank weaker = rank == RQ_EXACT ? RQ_NEAR : RQ_GUESS;

	memcpy(text, string.at, length);
	memset(text + length, 0, unit);
	propose(analysis, operand, field, rank, text, length + unit, length + unit);
	propose(analysis, operand, field, weaker, text, length, length);
	if (old_length <= field.size) {
		/* The input's string ends at a delimiter, or is as long as a field says. */
		propose(analysis, operand, field, weaker, text, length, old_length);
		text[length] = old_end < request->size ? request->input[old_end] : 0;
		propose(analysis, operand, field, weaker, text, length + 1, length + 1);
	}
	for (const char *end = "\n "; *end && unit == 1; end++) {
		text[length] = *end;
		propose(analysis, operand, field, RQ_GUESS, text, length + 1, length + 1);
	}
}

/* `ours` and `wanted` are the operands as the input would spell them; so is `hint`, a length. */
static void propose_bytes(struct analysis *analysis, const struct operand *operand,
			  struct rq_field field, struct bytes ours, struct bytes wanted,
			  size_t hint)
{
	enum rq_rank rank = field.follows ? RQ_EXACT : RQ_LIKELY;
	struct bytes string = {wanted.at, strnlen((const char *)wanted.at, wanted.size)};
	size_t blind = smaller(wanted.size, BLIND_SIZE);

	note_field(analysis, operand, field);
	if (hint && hint <= wanted.size)
		propose(analysis, operand, field, rank, wanted.at, hint, hint);
	if (looks_wide(wanted)) {
		string.size = wide_length(wanted);
		propose_string(analysis, operand, field, rank, string, wide_length(ours), 2);
	} else if (string.size) {
		propose_string(analysis, operand, field,
			       text_length(wanted.at, wanted.size) ? rank : RQ_GUESS, string,
			       strnlen((const char *)ours.at, ours.size), 1);
	}
	/* The compiler may have folded the length into the callee. */
	for (size_t size = 4; size < blind; size *= 2)
		propose(analysis, operand, field, RQ_GUESS, wanted.at, size, size);
	propose(analysis, operand, field, field.follows ? RQ_NEAR : RQ_GUESS, wanted.at, blind,
		blind);
}

/* How the input's characters become the operand's. */
struct layout {
	enum rq_encoding encoding;
	unsigned input_unit;
	unsigned operand_unit;
};

static bool same_character(struct layout layout, uint8_t a, uint8_t b)
{
	return layout.encoding == RQ_CASE_FOLDED ? lower_case(a) == lower_case(b) : a == b;
}

static size_t characters_shared(const struct analysis *analysis, struct layout layout,
				struct bytes ours, uint32_t offset)
{
	const struct rq_request *request = analysis->request;
	size_t most = smaller(ours.size / layout.operand_unit,
			      (request->size - offset) / layout.input_unit);
	size_t count = 0;

	while (count < most &&
	       same_character(layout, request->input[offset + count * layout.input_unit],
			      ours.at[count * layout.operand_unit]))
		count++;
	return count;
}

/* Copies characters of `from_unit` bytes into ones of `to_unit`, as many as `capacity` holds. */
static struct bytes recode(uint8_t *to, size_t capacity, unsigned to_unit, struct bytes from,
			   unsigned from_unit)
{
	size_t count = smaller(from.size / from_unit, capacity / to_unit);

	for (size_t i = 0; i < count; i++)
		store(to + i * to_unit, from.at[i * from_unit], to_unit, false);
	return (struct bytes){to, count * to_unit};
}

static bool explains_reference(const struct analysis *analysis, const struct operand *operand,
			       struct layout layout, struct rq_field field)
{
	struct bytes theirs = {analysis->request->reference + field.offset, field.size};
	uint8_t prefix[EVIDENCE];

	theirs = recode(prefix, sizeof(prefix), layout.operand_unit, theirs, layout.input_unit);
	/* Nothing says which way the target folds. */
	return layout.encoding == RQ_CASE_FOLDED ||
	       reference_had(analysis, operand, memory_prefix(theirs.at, theirs.size));
}

static void propose_layout(struct analysis *analysis, const struct operand *operand,
			   struct layout layout, struct rq_field field)
{
	uint8_t buffers[2][HORUS_CMP_MEMORY_MAX];
	struct bytes sides[2];

	for (int side = 0; side < 2; side++) {
		sides[side] = side_of(operand->comparison, side);
		if (layout.input_unit != layout.operand_unit)
			sides[side] = recode(buffers[side], sizeof(buffers[side]),
					     layout.input_unit, sides[side], layout.operand_unit);
	}
	propose_bytes(analysis, operand, field, sides[operand->side], sides[!operand->side],
		      (size_t)operand->comparison->length_hint * layout.input_unit /
			      layout.operand_unit);
}

/* Looks for the operand by its first `looked_up` characters. Returns how many fields it found. */
static unsigned match_layout(struct analysis *analysis, const struct operand *operand,
			     struct layout layout, size_t looked_up, bool *follows)
{
	struct bytes ours = side_of(operand->comparison, operand->side);
	size_t hint = operand->comparison->length_hint;
	bool folded = layout.encoding == RQ_CASE_FOLDED;
	uint8_t pattern[EVIDENCE];
	struct search search;
	unsigned found = 0;
	uint32_t offset;

	looked_up = recode(pattern, looked_up, 1, ours, layout.operand_unit).size;
	for (size_t i = 0; folded && i < looked_up; i++)
		pattern[i] = lower_case(pattern[i]);
	search = search_start(&analysis->haystack, folded ? VIEW_LOWER_CASE : VIEW_INPUT, pattern,
			      looked_up);
	while (found < FIELDS_PER_OPERAND && search_next(&search, &offset)) {
		size_t count = characters_shared(analysis, layout, ours, offset);
		size_t used = count * layout.operand_unit;
		struct rq_field field =
			make_field(analysis, offset, count * layout.input_unit, layout.encoding);
		bool ended = used >= ours.size || !ours.at[used] || (hint && used >= hint);

		if (!count || (count < EVIDENCE && !ended) ||
		    !explains_reference(analysis, operand, layout, field))
			continue;
		/* Bytes past the operand's first few may differ without its being the input's. */
		field.follows &= operand->varies || count > EVIDENCE;
		if (!field.follows && !load(ours.at, smaller(used, EVIDENCE), false))
			continue; /* zeros are everywhere */
		propose_layout(analysis, operand, layout, field);
		*follows |= field.follows;
		found++;
	}
	return found;
}

/* A copy of the input that was decoded byte by byte, with a key that is added or xored. */
static bool match_decoded(struct analysis *analysis, const struct operand *operand, bool xored)
{
	const struct rq_request *request = analysis->request;
	const struct rq_comparison *twin = operand->twin;
	struct bytes ours = side_of(operand->comparison, operand->side), theirs;
	struct bytes wanted = side_of(operand->comparison, !operand->side);
	uint8_t moved[HORUS_CMP_MEMORY_MAX];
	struct search search;
	uint32_t offset;
	size_t most;

	if (!twin)
		return false;
	theirs = side_of(twin, operand->side);
	most = smaller(smaller(ours.size, theirs.size), wanted.size);
	for (size_t i = 0; i < most; i++)
		moved[i] = xored ? ours.at[i] ^ theirs.at[i] : ours.at[i] - theirs.at[i];
	if (most < EVIDENCE || !moved[0])
		return false;
	search = search_start(&analysis->haystack, xored ? VIEW_XOR : VIEW_MINUS_LITTLE, moved, 1);
	while (search_next(&search, &offset)) {
		const uint8_t *input = request->input + offset,
			      *other = request->reference + offset;
		size_t size = 0, room = smaller(most, request->size - offset);
		struct rq_field field;

		while (size < room && moved[size] == (uint8_t)(xored ? input[size] ^ other[size]
								     : input[size] - other[size]))
			size++;
		if (size < EVIDENCE)
			continue;
		for (size_t i = 0; i < size; i++)
			moved[i] = xored ? input[i] ^ ours.at[i] ^ wanted.at[i]
					 : input[i] - ours.at[i] + wanted.at[i];
		field = make_field(analysis, offset, size, xored ? RQ_XORED : RQ_ADDED);
		note_field(analysis, operand, field);
		propose(analysis, operand, field, RQ_EXACT, moved, size, size);
		return true;
	}
	return false;
}

bool match_memory(struct analysis *analysis, const struct operand *operand)
{
	static const struct layout plain = {RQ_BYTES, 1, 1}, folded = {RQ_CASE_FOLDED, 1, 1},
				   narrowed = {RQ_UTF16, 2, 1}, widened = {RQ_WIDENED, 1, 2};
	bool follows = false;

	if (match_layout(analysis, operand, plain, EVIDENCE, &follows))
		return follows;
	/* A wide string also passes for a narrow one of one character, so try on. */
	match_layout(analysis, operand, plain, 1, &follows);
	if (!operand->varies)
		return follows;
	match_layout(analysis, operand, folded, EVIDENCE, &follows);
	match_layout(analysis, operand, narrowed, 1, &follows);
	match_layout(analysis, operand, widened, 1, &follows);
	if (follows || operand->computed)
		return follows;
	return match_decoded(analysis, operand, true) || match_decoded(analysis, operand, false);
}
