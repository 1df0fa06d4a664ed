/* SPDX-License-Identifier: MIT */
#include "grimoire.h"

#include <string.h>

#include "filling.h"
#include "random.h"

#define SOURCES 3
#define DEPTH_MAX 4

struct builder {
	struct horus_havoc *havoc;
	/* Each mutant keeps to a few sources and ways, or nearly all would hold a syntax error. */
	const struct horus_outline *sources[SOURCES];
	bool takes_parts;
	bool takes_tokens;
	uint8_t *data;
	uint32_t size;
	uint32_t fills_left;
};

static uint32_t below(struct builder *b, uint32_t limit)
{
	return random_below(&b->havoc->random, limit);
}

static void append(struct builder *b, const uint8_t *data, uint32_t size)
{
	if (size > b->havoc->max_size - b->size)
		size = b->havoc->max_size - b->size;
	memcpy(b->data + b->size, data, size);
	b->size += size;
}

static void fill_gap(struct builder *b, uint32_t depth);

/* Copies what lies between two gaps, and fills about two of the gaps on the way. */
static void append_part(struct builder *b, const struct horus_outline *outline, uint32_t first,
			uint32_t last, uint32_t depth)
{
	for (uint32_t gap = first; gap <= last; gap++) {
		if (depth < DEPTH_MAX && b->fills_left && below(b, last - first + 2 + depth) < 2)
			fill_gap(b, depth + 1);
		if (gap < last)
			append(b, outline->text.data + outline->gaps[gap],
			       outline->gaps[gap + 1] - outline->gaps[gap]);
	}
}

static void fill_gap(struct builder *b, uint32_t depth)
{
	const struct horus_outline *other = b->sources[below(b, SOURCES)];
	uint32_t last = other->gap_count - 1, first = 0;

	b->fills_left--;
	if (b->takes_tokens && !below(b, 4)) {
		struct horus_bytes token = b->havoc->tokens[below(b, b->havoc->token_count)];

		append(b, token.data, token.size);
		return;
	}
	if (b->takes_parts && below(b, 2)) {
		first = below(b, last);
		last = first + 1 + below(b, last - first);
	}
	append_part(b, other, first, last, depth);
}

void horus_grimoire_fill(struct horus_havoc *havoc, HorusBatch *batch,
			 const struct horus_outline *outline, const struct horus_outline *pool,
			 uint32_t pool_size, uint32_t count)
{
	uint32_t used = 0;

	batch->next = batch->count = 0;
	while (horus_batch_has_room(batch, count, havoc->batch_bytes - used, havoc->max_size)) {
		struct builder b = {
			.havoc = havoc, .sources = {outline}, .data = batch->data + used};

		for (int i = 1; i < SOURCES; i++)
			b.sources[i] = &pool[below(&b, pool_size)];
		b.takes_parts = below(&b, 2);
		b.takes_tokens = havoc->token_count && below(&b, 2);
		b.fills_left = 1 << below(&b, 5);
		append_part(&b, outline, 0, outline->gap_count - 1, 0);
		used = horus_batch_add(batch, used, b.size);
	}
}
