// SPDX-License-Identifier: MIT
#include "search.h"

#include <stdlib.h>

#include "bits.h"

/* All searches together take steps in proportion to records plus input. */
enum {
	STEPS_PER_RECORD = 24,
	STEPS_PER_BYTE = 32
};

void haystack_init(struct haystack *haystack, const struct rq_request *request)
{
	*haystack = (struct haystack){
		.input = request->input,
		.reference = request->reference,
		.size = request->size,
		.steps = STEPS_PER_RECORD +
			 (uint64_t)STEPS_PER_BYTE * request->size / (request->log->count + 1),
		.mask = 255,
	};
	while (haystack->mask < request->size)
		haystack->mask = haystack->mask * 2 + 1;
}

void haystack_free(struct haystack *haystack)
{
	for (int view = 0; view < VIEWS; view++)
		for (int i = 0; i < GRAM_SIZES; i++)
			free(haystack->chains[view][i]);
}

static uint32_t gram_at(const struct haystack *haystack, enum view view, uint32_t offset,
			unsigned size)
{
	const uint8_t *input = haystack->input + offset, *reference = haystack->reference + offset;
	bool big = view == VIEW_MINUS_BIG;
	uint8_t bytes[4];

	switch (view) {
	case VIEW_INPUT:
		return load(input, size, false);
	case VIEW_PAIRED:
		return *input | *reference << 8;
	case VIEW_LOWER_CASE:
		for (unsigned i = 0; i < size; i++)
			bytes[i] = lower_case(input[i]);
		break;
	case VIEW_XOR:
		return load(input, size, false) ^ load(reference, size, false);
	default:
		store(bytes, load(input, size, big) - load(reference, size, big), size, big);
	}
	return load(bytes, size, false);
}

static uint32_t head_of(const struct haystack *haystack, uint32_t gram)
{
	return haystack->size + (gram <= UINT8_MAX ? gram : mix(0, gram) & haystack->mask);
}

static uint32_t *build_chains(const struct haystack *haystack, enum view view, unsigned size)
{
	uint32_t *chains = calloc((size_t)haystack->size + haystack->mask + 1, sizeof(*chains));

	if (!chains)
		return NULL;
	for (uint32_t end = haystack->size; end >= size; end--) {
		uint32_t offset = end - size;
		uint32_t head = head_of(haystack, gram_at(haystack, view, offset, size));

		chains[offset] = chains[head];
		chains[head] = offset + 1;
	}
	return chains;
}

struct search search_start(struct haystack *haystack, enum view view, const uint8_t *pattern,
			   uint32_t size)
{
	unsigned gram_size = size >= 4 ? 4 : smaller(size, 2);
	uint32_t **chains = &haystack->chains[view][gram_size / 2];
	struct search search = {
		.haystack = haystack,
		.view = view,
		.gram = load(pattern, view == VIEW_PAIRED ? 2 : gram_size, false),
		.gram_size = gram_size,
		.size = size,
		.steps = haystack->steps,
	};

	if (!size || size > haystack->size)
		return search;
	if (!*chains)
		*chains = build_chains(haystack, view, gram_size);
	if (!*chains) {
		haystack->out_of_memory = true;
		return search;
	}
	search.links = *chains;
	search.next = search.links[head_of(haystack, search.gram)];
	return search;
}

bool search_next(struct search *search, uint32_t *offset)
{
	while (search->next && search->steps) {
		*offset = search->next - 1;
		search->next = search->links[*offset];
		search->steps--;
		if (search->size > search->haystack->size - *offset)
			return false;
		if (gram_at(search->haystack, search->view, *offset, search->gram_size) ==
		    search->gram)
			return true;
	}
	return false;
}
