/* SPDX-License-Identifier: MIT */
/* Finding short byte patterns in the input, in time that does not grow with it. */
#ifndef RQ_SEARCH_H
#define RQ_SEARCH_H

#include "redqueen.h"

/* What a pattern is looked for in. */
enum view {
	VIEW_INPUT,
	VIEW_LOWER_CASE,
	VIEW_PAIRED, /* for one byte only; the pattern is that byte, then the reference's */
	/* The input against the reference: a constant that the target applies drops out. */
	VIEW_XOR,
	VIEW_MINUS_LITTLE,
	VIEW_MINUS_BIG,
	VIEWS,
};

enum {
	GRAM_SIZES = 3, /* 1, 2 and 4 bytes */
};

struct haystack {
	const uint8_t *input;
	const uint8_t *reference;
	uint32_t size;
	uint32_t steps; /* that one search may take */
	uint32_t mask;
	/* Hash chains, built on first use: `size` links, then `mask + 1` heads. */
	uint32_t *chains[VIEWS][GRAM_SIZES];
	bool out_of_memory;
};

struct search {
	const struct haystack *haystack;
	const uint32_t *links;
	enum view view;
	uint32_t gram;
	uint32_t gram_size;
	uint32_t size;
	uint32_t next;
	uint32_t steps;
};

void haystack_init(struct haystack *haystack, const struct rq_request *request);
void haystack_free(struct haystack *haystack);

/*
 * Yields, in rising order, offsets where `size` bytes fit and the first 1, 2 or 4 of them are
 * `pattern`'s. The caller checks the rest.
 */
struct search search_start(struct haystack *haystack, enum view view, const uint8_t *pattern,
			   uint32_t size);
bool search_next(struct search *search, uint32_t *offset);

static inline uint8_t lower_case(uint8_t byte)
{
	return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

#endif
