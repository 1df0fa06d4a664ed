/* SPDX-License-Identifier: MIT */
/* Integers of 1 to 8 bytes, and hashes. */
#ifndef RQ_BITS_H
#define RQ_BITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b)
{
	return a > b ? a : b;
}

static inline uint64_t low_bytes(uint64_t value, unsigned size)
{
	return size >= 8 ? value : value & ((1ull << 8 * size) - 1);
}

static inline int64_t sign_extend(uint64_t value, unsigned size)
{
	unsigned shift = 64 - 8 * size;

	return (int64_t)(value << shift) >> shift;
}

static inline unsigned unsigned_size(uint64_t value)
{
	return 8 - __builtin_clzll(value | 1) / 8;
}

/* The smallest field that gives `value` when extended, with zeros or its sign, to `width`. */
static inline unsigned field_size(uint64_t value, unsigned width)
{
	int64_t number = sign_extend(value, width);

	return number < 0 ? unsigned_size((uint64_t)~number << 1) : unsigned_size(value);
}

static inline uint64_t load(const uint8_t *bytes, unsigned size, bool big_endian)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < size; i++)
		value = value << 8 | bytes[big_endian ? i : size - 1 - i];
	return value;
}

static inline void store(uint8_t *bytes, uint64_t value, unsigned size, bool big_endian)
{
	for (unsigned i = 0; i < size; i++, value >>= 8)
		bytes[big_endian ? size - 1 - i : i] = value;
}

static inline uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash * 0xff51afd7ed558ccdull ^ value) * 0x9e3779b97f4a7c15ull;
	return hash ^ hash >> 32;
}

static inline uint64_t mix_bytes(uint64_t hash, const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += 8)
		hash = mix(hash, load(bytes + at, smaller(8, size - at), false));
	return mix(hash, size);
}

#endif
