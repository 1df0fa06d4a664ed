/* SPDX-License-Identifier: MIT */
/* Collects candidates: bounded, without repeats, ordered by rank. */
#ifndef RQ_CANDIDATES_H
#define RQ_CANDIDATES_H

#include "map.h"
#include "redqueen.h"

struct candidates {
	const struct rq_request *request;
	struct rq_candidate *slots; /* `max_candidates` for each rank */
	uint32_t counts[RQ_RANKS];
	struct map best_rank; /* edit -> its best rank, plus 1 */
	uint8_t *pool;
	size_t pool_left;
};

/* Allocates `result`'s candidates and pool. */
bool candidates_init(struct candidates *candidates, const struct rq_request *request,
		     struct rq_result *result);
bool candidates_full(const struct candidates *candidates, enum rq_rank rank);
/* Copies the candidate's bytes. `removed` may reach past the end of the input. */
void candidates_add(struct candidates *candidates, struct rq_candidate candidate);
void candidates_finish(struct candidates *candidates, struct rq_result *result);

#endif
