// SPDX-License-Identifier: MIT
#include "candidates.h"

#include <string.h>

#include "bits.h"

enum {
	POOL_BYTES_PER_SLOT = 32,
	POOL_SPARE = 64 * HORUS_CMP_MEMORY_MAX
};

bool candidates_init(struct candidates *candidates, const struct rq_request *request,
		     struct rq_result *result)
{
	size_t slots = (size_t)request->max_candidates * RQ_RANKS + 1;

	*candidates = (struct candidates){
		.request = request,
		.pool_left = slots * POOL_BYTES_PER_SLOT + POOL_SPARE,
	};
	result->candidates = candidates->slots = malloc(slots * sizeof(*candidates->slots));
	result->pool = candidates->pool = malloc(candidates->pool_left);
	return result->candidates && result->pool && map_init(&candidates->best_rank, slots);
}

bool candidates_full(const struct candidates *candidates, enum rq_rank rank)
{
	size_t ahead = 0;

	for (unsigned better = 0; better <= rank; better++)
		ahead += candidates->counts[better];
	return ahead >= candidates->request->max_candidates;
}

static uint64_t edit_hash(const struct rq_candidate *candidate)
{
	return mix_bytes(mix(candidate->offset + 1, candidate->removed), candidate->bytes,
			 candidate->size);
}

static bool already_there(const struct rq_request *request, const struct rq_candidate *candidate,
			  uint32_t index)
{
	uint8_t byte = candidate->bytes[index];

	return request->input[candidate->offset + index] == byte &&
	       request->reference[candidate->offset + index] == byte;
}

/* So that two spellings of one overwrite count as one. */
static void drop_unchanged_ends(const struct rq_request *request, struct rq_candidate *candidate)
{
	while (candidate->size && already_there(request, candidate, candidate->size - 1))
		candidate->size--;
	while (candidate->size && already_there(request, candidate, 0)) {
		candidate->bytes++;
		candidate->offset++;
		candidate->size--;
	}
	candidate->removed = candidate->size;
}

void candidates_add(struct candidates *candidates, struct rq_candidate candidate)
{
	const struct rq_request *request = candidates->request;
	uint32_t known;
	uint64_t hash;

	if (candidates_full(candidates, candidate.rank) || candidate.size > candidates->pool_left)
		return;
	candidate.removed = smaller(candidate.removed, request->size - candidate.offset);
	if ((uint64_t)request->size - candidate.removed + candidate.size > request->max_size)
		return;
	if (candidate.removed == candidate.size) {
		if (!memcmp(request->input + candidate.offset, candidate.bytes, candidate.size))
			return;
		drop_unchanged_ends(request, &candidate);
	}
	hash = edit_hash(&candidate);
	known = map_get(&candidates->best_rank, hash);
	if (known && known - 1 <= candidate.rank)
		return;
	map_put(&candidates->best_rank, hash, candidate.rank + 1);

	candidate.bytes = memcpy(candidates->pool, candidate.bytes, candidate.size);
	candidates->pool += candidate.size;
	candidates->pool_left -= candidate.size;
	candidates->slots[(size_t)candidate.rank * request->max_candidates +
			  candidates->counts[candidate.rank]++] = candidate;
}

void candidates_finish(struct candidates *candidates, struct rq_result *result)
{
	size_t limit = candidates->request->max_candidates;

	for (unsigned rank = 0; rank < RQ_RANKS; rank++) {
		const struct rq_candidate *slots = candidates->slots + rank * limit;

		for (uint32_t i = 0; i < candidates->counts[rank]; i++)
			if (result->candidate_count < limit &&
			    map_get(&candidates->best_rank, edit_hash(&slots[i])) == rank + 1)
				result->candidates[result->candidate_count++] = slots[i];
	}
	free(candidates->best_rank.slots);
}
