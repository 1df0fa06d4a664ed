// SPDX-License-Identifier: MIT
/* Chooses the bytes that colouring tries. */
#include "bits.h"
#include "redqueen.h"

struct byte_class {
	uint8_t first;
	uint8_t last;
};

/* Text stays a number of the same base, or a word of the same case. */
static const struct byte_class classes[] = {
	{'0', '7'}, {'8', '9'}, {'a', 'f'}, {'g', 'z'}, {'A', 'F'}, {'G', 'Z'},
};
/* Without zero, which would cut strings short. */
static const struct byte_class any_byte = {1, 255};
static const struct byte_class any_base_digit = {'1', '7'};

static const struct byte_class *class_of(uint8_t byte)
{
	for (size_t i = 0; i < sizeof(classes) / sizeof(*classes); i++)
		if (byte >= classes[i].first && byte <= classes[i].last)
			return &classes[i];
	return &any_byte;
}

static uint8_t another(uint8_t byte, const struct byte_class *class, uint64_t random)
{
	uint8_t picked = class->first + random % (class->last - class->first);

	return picked >= byte ? picked + 1 : picked;
}

void rq_paint(uint8_t *coloured, const uint8_t *original, size_t size, enum rq_paint paint,
	      uint64_t seed)
{
	for (size_t i = 0; i < size; i++) {
		const struct byte_class *class = class_of(original[i]);
		bool has_colour = coloured[i] != original[i];

		if (paint == RQ_PAINT_TEXT && (has_colour || class == &any_byte))
			continue;
		if ((paint == RQ_PAINT_AGAIN || paint == RQ_PAINT_DIGITS) && !has_colour)
			continue;
		if (paint == RQ_PAINT_DIGITS)
			class = &any_base_digit;
		else if (paint == RQ_PAINT_ALL || class != class_of(coloured[i]))
			class = &any_byte;
		coloured[i] = another(coloured[i], class, mix(mix(seed, i), seed));
	}
}
