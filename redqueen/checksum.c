// SPDX-License-Identifier: MIT
/* Checksums need no known algorithm: the target computes the value, and the log shows it. */
#include <string.h>

#include "bits.h"
#include "log.h"

enum {
	DIGEST_MAX = 64,
	PLACES_PER_SUSPECT = 4
};
/* Each costs a pass over the input, so these bound the time that a long log can take. */
enum {
	SUSPECT_SEARCHES_MAX = 512,
	REPAIRS_MAX = 64
};

/* Spells one side of the comparison as the input would hold it. */
static bool spell(const struct rq_comparison *comparison, int side, uint32_t size, bool big,
		  uint8_t bytes[DIGEST_MAX])
{
	uint64_t operand = comparison->operand[side];

	if (!size || size > DIGEST_MAX)
		return false;
	if (is_memory(comparison)) {
		if (size > operand)
			return false;
		memcpy(bytes, comparison->bytes[side], size);
		return true;
	}
	if (size > comparison->width || field_size(operand, comparison->width) > size)
		return false;
	store(bytes, operand, size, big);
	return true;
}

struct suspects {
	struct rq_checksum *found;
	size_t count;
	size_t capacity;
	unsigned searches;
};

static void add_places(struct suspects *suspects, const struct rq_comparison *comparison,
		       uint32_t field_bytes, bool big, const uint8_t *input, uint32_t size)
{
	const uint8_t *at = input, *end = input + size;
	uint8_t pattern[DIGEST_MAX];

	if (!spell(comparison, 0, field_bytes, big, pattern) ||
	    suspects->searches++ >= SUSPECT_SEARCHES_MAX)
		return;
	for (int i = 0; i < PLACES_PER_SUSPECT && suspects->count < suspects->capacity; i++, at++) {
		at = memmem(at, end - at, pattern, field_bytes);
		if (!at)
			return;
		suspects->found[suspects->count++] = (struct rq_checksum){
			.site = comparison->site,
			.offset = at - input,
			.offset_from_end = end - at,
			.size = field_bytes,
			.big_endian = big,
		};
	}
}

static bool passed_against_variable(const struct rq_comparison *comparison)
{
	return !comparison->immediate && comparison->kind != HORUS_CMP_TEST &&
	       operands_equal(comparison);
}

size_t rq_checksum_suspects(const struct rq_log *log, const uint8_t *input, uint32_t size,
			    struct rq_checksum *found, size_t capacity)
{
	struct suspects suspects = {.found = found, .capacity = capacity};

	for (uint32_t bytes = 8; bytes; bytes /= 2) {
		for (uint32_t i = 0; i < log->count; i++) {
			const struct rq_comparison *comparison = &log->comparisons[i];

			if (comparison->ordinal || !passed_against_variable(comparison))
				continue;
			if (is_memory(comparison)) {
				if (bytes == 8)
					add_places(&suspects, comparison, comparison->length_hint,
						   false, input, size);
				continue;
			}
			add_places(&suspects, comparison, bytes, false, input, size);
			if (bytes > 1)
				add_places(&suspects, comparison, bytes, true, input, size);
		}
	}
	return suspects.count;
}

static uint64_t distance(int64_t a, int64_t b)
{
	return a > b ? a - b : b - a;
}

/* A mutation may have moved the field: take the match nearest to where it used to be. */
static uint8_t *locate(const struct rq_checksum *checksum, const uint8_t *stale, uint8_t *input,
		       uint32_t size)
{
	uint8_t *end = input + size, *best = NULL;
	uint64_t least = UINT64_MAX;

	for (uint8_t *at = input; least && (at = memmem(at, end - at, stale, checksum->size));
	     at++) {
		uint64_t moved = smaller(distance(at - input, checksum->offset),
					 distance(end - at, checksum->offset_from_end));

		if (moved < least) {
			least = moved;
			best = at;
		}
	}
	return best;
}

static bool repair_one(const struct rq_checksum *checksum, const struct rq_comparison *comparison,
		       uint8_t *input, uint32_t size)
{
	uint8_t stale[DIGEST_MAX], computed[DIGEST_MAX], *field;

	if (!spell(comparison, !!checksum->side, checksum->size, checksum->big_endian, stale) ||
	    !spell(comparison, !checksum->side, checksum->size, checksum->big_endian, computed) ||
	    !memcmp(stale, computed, checksum->size))
		return false;
	field = locate(checksum, stale, input, size);
	if (field)
		memcpy(field, computed, checksum->size);
	return field;
}

bool rq_repair(const struct rq_checksum *checksums, size_t count, const uint8_t *records,
	       size_t records_size, uint8_t *input, uint32_t size)
{
	struct reader reader = {.next = records, .left = records_size};
	struct rq_comparison comparison;
	unsigned attempts = 0;
	bool changed = false;

	while (attempts < REPAIRS_MAX && read_comparison(&reader, &comparison)) {
		for (size_t i = 0; i < count; i++) {
			if (checksums[i].site != comparison.site || operands_equal(&comparison))
				continue;
			changed |= repair_one(&checksums[i], &comparison, input, size);
			attempts++;
		}
	}
	return changed;
}
