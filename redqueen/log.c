// SPDX-License-Identifier: MIT
#include "log.h"

#include <string.h>

#include "bits.h"
#include "map.h"

/* Bytes of a memory operand that tell it from others. More may be the stack's leftovers. */
enum {
	MEMORY_IDENTITY = 16
};

enum key_space {
	KEY_LEFT,
	KEY_RIGHT,
	KEY_ORDINAL,
	KEY_WHOLE,
	KEY_SITE
};

struct rq_log_storage {
	struct map map; /* key -> index of a comparison, plus 1 */
	uint8_t memory[]; /* the memory operands */
};

static bool read_memory_operands(struct reader *reader, struct rq_comparison *comparison)
{
	uint64_t left = comparison->operand[0], right = comparison->operand[1];
	size_t padded = (left + right + HORUS_CMP_ALIGN - 1) / HORUS_CMP_ALIGN * HORUS_CMP_ALIGN;

	if (left > HORUS_CMP_MEMORY_MAX || right > HORUS_CMP_MEMORY_MAX || padded > reader->left) {
		reader->left = 0; /* nothing says where the next record starts */
		return false;
	}
	comparison->bytes[0] = reader->next;
	comparison->bytes[1] = reader->next + left;
	comparison->width = 0;
	reader->next += padded;
	reader->left -= padded;
	return left && right;
}

static bool read_integer_operands(struct rq_comparison *comparison)
{
	if (comparison->kind < HORUS_CMP_COMPARE || comparison->kind > HORUS_CMP_TEST ||
	    comparison->width < 1 || comparison->width > 8)
		return false;
	for (int side = 0; side < 2; side++)
		comparison->operand[side] = low_bytes(comparison->operand[side], comparison->width);
	return true;
}

bool read_comparison(struct reader *reader, struct rq_comparison *comparison)
{
	struct horus_cmp_record record;

	while (reader->left >= sizeof(record)) {
		memcpy(&record, reader->next, sizeof(record));
		reader->next += sizeof(record);
		reader->left -= sizeof(record);
		*comparison = (struct rq_comparison){
			.site = record.site,
			.operand = {record.left, record.right},
			.length_hint = record.length_hint,
			.kind = record.kind,
			.width = record.width,
			.immediate =
				record.flags & HORUS_CMP_IMMEDIATE || record.kind == HORUS_CMP_LEA,
		};
		if (is_memory(comparison) ? read_memory_operands(reader, comparison)
					  : read_integer_operands(comparison))
			return true;
		reader->skipped++;
	}
	reader->skipped += reader->left > 0;
	reader->left = 0;
	return false;
}

bool operands_equal(const struct rq_comparison *comparison)
{
	size_t size = smaller(comparison->operand[0], comparison->operand[1]);

	if (!is_memory(comparison))
		return comparison->operand[0] == comparison->operand[1];
	if (comparison->length_hint)
		size = smaller(size, comparison->length_hint);
	return !memcmp(comparison->bytes[0], comparison->bytes[1], size);
}

uint64_t memory_prefix(const uint8_t *bytes, size_t size)
{
	size = size >= 4 ? 4 : smaller(size, 2);
	return (uint64_t)size << 32 | load(bytes, size, false);
}

static uint64_t key(enum key_space space, uint64_t site, uint64_t value)
{
	return mix(mix(space + 1, site), value);
}

uint64_t whole_key(const struct rq_comparison *comparison)
{
	uint64_t hash = key(KEY_WHOLE, comparison->site, comparison->kind);

	for (int side = 0; side < 2; side++) {
		uint64_t operand = comparison->operand[side];

		if (is_memory(comparison))
			hash = mix_bytes(hash, comparison->bytes[side],
					 smaller(operand, MEMORY_IDENTITY));
		else
			hash = mix(hash, operand);
	}
	return hash;
}

static const struct rq_comparison *look_up(const struct rq_log *log, uint64_t hash)
{
	uint32_t found = map_get(&log->storage->map, hash);

	return found ? &log->comparisons[found - 1] : NULL;
}

static void index_comparison(struct rq_log *log, uint32_t index)
{
	struct rq_comparison *comparison = &log->comparisons[index];
	struct map *map = &log->storage->map;
	uint64_t site = comparison->site;
	const struct rq_comparison *previous = look_up(log, key(KEY_SITE, site, 0));

	comparison->ordinal = previous ? previous->ordinal + 1 : 0;
	map_put(map, key(KEY_SITE, site, 0), index + 1);
	map_put(map, key(KEY_ORDINAL, site, comparison->ordinal), index + 1);
	map_put(map, whole_key(comparison), index + 1);
	for (int side = 0; side < 2; side++) {
		uint64_t operand = comparison->operand[side];

		if (!is_memory(comparison)) {
			map_put(map, key(side, site, operand), index + 1);
			continue;
		}
		for (size_t size = 1; size <= smaller(operand, 4); size *= 2)
			map_put(map, key(side, site, memory_prefix(comparison->bytes[side], size)),
				index + 1);
	}
}

static bool index_log(struct rq_log *log, size_t keys)
{
	if (!map_init(&log->storage->map, keys))
		return false;
	for (uint32_t i = 0; i < log->count; i++)
		index_comparison(log, i);
	for (uint32_t i = 0; i < log->count; i++) {
		struct rq_comparison *comparison = &log->comparisons[i];
		const struct rq_comparison *last = look_up(log, key(KEY_SITE, comparison->site, 0));

		comparison->site_total = (last ? last : comparison)->ordinal + 1;
	}
	return true;
}

struct rq_log *rq_log_read(const uint8_t *records, size_t size)
{
	struct reader reader = {.next = records, .left = size};
	struct rq_log *log = calloc(1, sizeof(*log));
	size_t capacity = size / sizeof(struct horus_cmp_record) + 1, kept = 0, keys = 0;

	if (!log)
		return NULL;
	log->storage = malloc(sizeof(*log->storage) + size);
	if (!log->storage)
		goto fail;
	log->storage->map.slots = NULL;
	log->comparisons = malloc(capacity * sizeof(*log->comparisons));
	if (!log->comparisons)
		goto fail;

	while (read_comparison(&reader, &log->comparisons[log->count])) {
		struct rq_comparison *comparison = &log->comparisons[log->count++];

		keys += is_memory(comparison) ? 9 : 5;
		/* The next run overwrites the records. */
		for (int side = 0; side < 2 && is_memory(comparison); side++) {
			comparison->bytes[side] =
				memcpy(log->storage->memory + kept, comparison->bytes[side],
				       comparison->operand[side]);
			kept += comparison->operand[side];
		}
	}
	log->skipped = reader.skipped;
	if (index_log(log, keys))
		return log;
fail:
	rq_log_free(log);
	return NULL;
}

void rq_log_free(struct rq_log *log)
{
	if (log->storage)
		free(log->storage->map.slots);
	free(log->storage);
	free(log->comparisons);
	free(log);
}

const struct rq_comparison *rq_log_find(const struct rq_log *log, uint64_t site, uint32_t ordinal)
{
	return look_up(log, key(KEY_ORDINAL, site, ordinal));
}

const struct rq_comparison *log_with_operand(const struct rq_log *log, uint64_t site, int side,
					     uint64_t value)
{
	return look_up(log, key(side, site, value));
}

bool log_contains(const struct rq_log *log, const struct rq_comparison *comparison)
{
	return look_up(log, whole_key(comparison));
}

bool rq_log_has_news(const struct rq_log *log, const struct rq_log *earlier)
{
	for (uint32_t i = 0; i < log->count; i++) {
		const struct rq_comparison *comparison = &log->comparisons[i];

		if (!operands_equal(comparison) && !log_contains(earlier, comparison))
			return true;
	}
	return false;
}
