/* SPDX-License-Identifier: MIT */
#include "fields.h"

#include "random.h"

/* Each width also takes the values of the narrower ones. */
#define ONE_BYTE 0, 1, -1, 16, 32, 64, 100, 127, -128
#define TWO_BYTES ONE_BYTE, 128, -129, 255, 256, 512, 1000, 1024, 4096, INT16_MAX, INT16_MIN
#define FOUR_BYTES TWO_BYTES, 0x8000, 0xffff, 0x10000, 0x1000000, INT32_MAX, INT32_MIN
#define EIGHT_BYTES FOUR_BYTES, 0x80000000, 0xffffffff, 0x100000000, INT64_MAX, INT64_MIN
#define COUNT(...) (sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

uint32_t horus_boundary_count(uint32_t width)
{
	if (width <= 2)
		return width == 1 ? COUNT(ONE_BYTE) : COUNT(TWO_BYTES);
	return width <= 4 ? COUNT(FOUR_BYTES) : COUNT(EIGHT_BYTES);
}

uint64_t horus_boundary(uint32_t number)
{
	static const int64_t values[] = {EIGHT_BYTES};

	return values[number];
}

uint64_t horus_likely_number(uint64_t *random, uint32_t width)
{
	uint32_t choice = random_below(random, 4);
	uint64_t power = 1ull << random_below(random, 8 * width);

	if (choice < 2)
		return horus_boundary(random_below(random, horus_boundary_count(width)));
	return choice == 2 ? power + random_below(random, 3) - 1 : random_below(random, 64);
}
