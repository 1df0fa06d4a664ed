/* SPDX-License-Identifier: MIT */
/* Reading untrusted records, and looking comparisons up. */
#ifndef RQ_LOG_H
#define RQ_LOG_H

#include "redqueen.h"

struct reader {
	const uint8_t *next;
	size_t left;
	uint32_t skipped;
};

/* Decodes the next well-formed record. Memory operands still point into the records. */
bool read_comparison(struct reader *reader, struct rq_comparison *comparison);

static inline bool is_memory(const struct rq_comparison *comparison)
{
	return comparison->kind == HORUS_CMP_MEMORY;
}

bool operands_equal(const struct rq_comparison *comparison);

/* Memory operands are looked up by their first bytes: 1, 2 or 4 of them. */
uint64_t memory_prefix(const uint8_t *bytes, size_t size);

/* The last comparison at `site` with `value`, or that memory_prefix(), on `side`; or NULL. */
const struct rq_comparison *log_with_operand(const struct rq_log *log, uint64_t site, int side,
					     uint64_t value);
/* A hash of its site and its operands. */
uint64_t whole_key(const struct rq_comparison *comparison);
bool log_contains(const struct rq_log *log, const struct rq_comparison *comparison);

#endif
