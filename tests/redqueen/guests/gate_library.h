/* SPDX-License-Identifier: MIT */
/* What the gates share. A guest may define LIBRARY to put these functions out of the trace. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OPAQUE static __attribute__((noipa))
#ifndef LIBRARY
#define LIBRARY OPAQUE
#endif
#define UNUSED __attribute__((unused))
#define GATE(name) OPAQUE bool name(const uint8_t *data UNUSED, uint32_t size UNUSED)

enum {
	GATE_SIZE_MIN = 48
};

/* Volatile, so that the compiler cannot fold a transform into the constant. */
static volatile uint32_t key = 0x5ca1ab1e;
static volatile uint64_t wide_key = 0x0123456789abcdefull;
static volatile uint8_t byte_key = 0x5a;

#define LOAD(type, at)                                                                             \
	({                                                                                         \
		type value_;                                                                       \
		__builtin_memcpy(&value_, at, sizeof(type));                                       \
		value_;                                                                            \
	})

static uint32_t be32(const uint8_t *at)
{
	return (uint32_t)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3];
}

LIBRARY int compare_memory(const void *a, const void *b, size_t size)
{
	const uint8_t *left = a, *right = b;

	for (size_t i = 0; i < size; i++)
		if (left[i] != right[i])
			return left[i] - right[i];
	return 0;
}

LIBRARY int compare_string(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return *a - *b;
}

LIBRARY uint64_t parse_number(const uint8_t **text, const uint8_t *end, unsigned base)
{
	uint64_t value = 0;

	for (; *text < end; ++*text) {
		unsigned c = **text, digit = base;

		if (c >= '0' && c <= '9')
			digit = c - '0';
		else if (c >= 'a' && c <= 'f')
			digit = c - 'a' + 10;
		if (digit >= base)
			break;
		value = value * base + digit;
	}
	return value;
}

LIBRARY uint32_t crc32(const uint8_t *data, uint32_t size)
{
	uint32_t crc = ~0u;

	while (size--) {
		crc ^= *data++;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1) * 0xedb88320;
	}
	return ~crc;
}

LIBRARY uint16_t sum16(const uint8_t *data, uint32_t size)
{
	uint16_t sum = 0x1234;

	while (size--)
		sum = sum * 31 + *data++;
	return sum;
}
