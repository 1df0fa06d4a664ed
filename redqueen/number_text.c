// SPDX-License-Identifier: MIT
/* Numbers written as decimal, hex or octal text. */
#include <string.h>

#include "analysis.h"

enum {
	DIGITS_MAX = 22,
	TEXT_MAX = 64
};

static const struct {
	unsigned base;
	enum rq_encoding encoding;
} notations[NUMBER_BASES] = {{10, RQ_DECIMAL}, {16, RQ_HEX}, {8, RQ_OCTAL}};

struct number {
	struct rq_field field; /* sign and leading zeros included */
	unsigned base;
};

static unsigned digit_value(uint8_t byte)
{
	byte = lower_case(byte);
	if (byte >= '0' && byte <= '9')
		return byte - '0';
	return byte >= 'a' && byte <= 'f' ? byte - 'a' + 10u : 16;
}

void measure_digit_runs(struct analysis *analysis)
{
	uint64_t running[NUMBER_BASES] = {0};

	for (uint32_t at = 0; at < analysis->request->size; at++) {
		unsigned digit = digit_value(analysis->request->input[at]);

		for (int i = 0; i < NUMBER_BASES; i++) {
			if (digit >= notations[i].base)
				running[i] = 0;
			else if (__builtin_mul_overflow(running[i], notations[i].base,
							&running[i]) ||
				 __builtin_add_overflow(running[i], digit, &running[i]))
				running[i] = UINT64_MAX;
			analysis->largest_number[i] =
				larger(analysis->largest_number[i], running[i]);
		}
	}
}

/* Writes at least `least` characters, which must be under TEXT_MAX. Returns how many. */
static unsigned spell(uint8_t text[TEXT_MAX], uint64_t magnitude, bool negative, unsigned base,
		      bool upper, unsigned least)
{
	const char *alphabet = upper ? "0123456789ABCDEF" : "0123456789abcdef";
	uint8_t digits[DIGITS_MAX];
	unsigned count = 0, size = 0;

	do {
		digits[count++] = alphabet[magnitude % base];
		magnitude /= base;
	} while (magnitude);
	if (negative)
		text[size++] = '-';
	while (size + count < least)
		text[size++] = '0';
	while (count)
		text[size++] = digits[--count];
	return size;
}

static bool parse(const uint8_t *text, unsigned size, unsigned base, uint64_t *value)
{
	bool negative = text[0] == '-';

	*value = 0;
	for (unsigned i = negative; i < size; i++) {
		if (digit_value(text[i]) >= base)
			return false;
		*value = *value * base + digit_value(text[i]);
	}
	if (negative)
		*value = -*value;
	return true;
}

static void propose_spelling(struct analysis *analysis, const struct operand *operand,
			     struct number number, struct aim aim, bool negative, bool upper)
{
	const struct rq_request *request = analysis->request;
	struct rq_field field = number.field;
	uint64_t magnitude =
		negative ? low_bytes(-aim.value, operand->comparison->width) : aim.value;
	uint32_t end = field.offset + field.size;
	uint8_t text[TEXT_MAX];
	unsigned size = spell(text, magnitude, negative, number.base, upper, field.size);

	/* In place, padded with zeros or running over what follows. */
	propose(analysis, operand, field, aim.rank, text, size, size);
	size = spell(text, magnitude, negative, number.base, upper, 0);
	if (size == field.size)
		return;
	/* Moving what follows; then leaving it, but ending the number as before. */
	propose(analysis, operand, field, aim.rank, text, size, field.size);
	text[size] = end < request->size ? request->input[end] : 0;
	propose(analysis, operand, field, aim.rank, text, size + 1, size + 1);
}

static void propose_number(struct analysis *analysis, const struct operand *operand,
			   struct number number)
{
	struct aim aims[AIMS_MAX];
	enum rq_rank rank = number.field.size > 1 ? RQ_LIKELY : RQ_GUESS;
	unsigned count = list_aims(operand, number.field.follows ? RQ_EXACT : rank, aims);

	note_field(analysis, operand, number.field);
	for (unsigned i = 0; i < count; i++) {
		propose_spelling(analysis, operand, number, aims[i], false, false);
		if (number.base == 16)
			propose_spelling(analysis, operand, number, aims[i], false, true);
		if (number.base == 10 && sign_extend(aims[i].value, operand->comparison->width) < 0)
			propose_spelling(analysis, operand, number, aims[i], true, false);
	}
}

/* Loops count through the small numbers that any digit spells, so the bar is higher here. */
static bool is_convincing(const struct analysis *analysis, const struct operand *operand,
			  struct number number, uint64_t reference_value)
{
	const struct rq_request *request = analysis->request;
	const struct rq_comparison *ours = operand->comparison, *twin = operand->twin;
	uint32_t start = number.field.offset, end = start + number.field.size;
	bool telling = operand->value >= number.base * number.base;
	bool whole = (!start || digit_value(request->input[start - 1]) >= number.base) &&
		     (end == request->size || digit_value(request->input[end]) >= number.base);

	if (!telling && !whole && !number.field.follows)
		return false;
	if (twin && twin->site_total == ours->site_total && twin->ordinal == ours->ordinal) {
		if (twin->operand[operand->side] != reference_value)
			return false;
	} else if (!reference_had(analysis, operand, reference_value)) {
		return false;
	}
	return telling || ours->site_total <= STRAIGHT_LINE_TOTAL ||
	       (number.field.follows && operand->varies);
}

static bool match_notation(struct analysis *analysis, const struct operand *operand, int notation,
			   bool negative)
{
	const struct rq_request *request = analysis->request;
	unsigned base = notations[notation].base, width = operand->comparison->width;
	uint64_t magnitude = negative ? low_bytes(-operand->value, width) : operand->value;
	unsigned digits, found = 0;
	uint8_t pattern[TEXT_MAX];
	struct search search;
	bool follows = false;
	uint32_t offset;

	if (magnitude > analysis->largest_number[notation])
		return false;
	digits = spell(pattern, magnitude, false, base, false, 0);
	search = search_start(&analysis->haystack, VIEW_LOWER_CASE, pattern, digits);
	while (found < FIELDS_PER_OPERAND && search_next(&search, &offset)) {
		struct number number = {.base = base};
		unsigned size = digits;
		uint64_t value;

		for (; offset && size < TEXT_MAX / 2 && request->input[offset - 1] == '0'; size++)
			offset--;
		if (negative && offset && request->input[offset - 1] == '-') {
			offset--;
			size++;
		}
		if (!parse(request->input + offset, size, base, &value) ||
		    low_bytes(value, width) != operand->value ||
		    !parse(request->reference + offset, size, base, &value))
			continue;
		number.field = make_field(analysis, offset, size, notations[notation].encoding);
		if (!is_convincing(analysis, operand, number, low_bytes(value, width)))
			continue;
		propose_number(analysis, operand, number);
		follows |= number.field.follows;
		found++;
	}
	return follows;
}

bool match_number_text(struct analysis *analysis, const struct operand *operand)
{
	bool follows = false;

	for (int notation = 0; notation < NUMBER_BASES; notation++)
		follows |= match_notation(analysis, operand, notation, false);
	if (sign_extend(operand->value, operand->comparison->width) < 0)
		follows |= match_notation(analysis, operand, 0, true);
	return follows;
}
