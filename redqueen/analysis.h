/* SPDX-License-Identifier: MIT */
/* What the encodings share. Each looks for one operand in the input, and proposes the other. */
#ifndef RQ_ANALYSIS_H
#define RQ_ANALYSIS_H

#include "bits.h"
#include "candidates.h"
#include "log.h"
#include "search.h"

enum {
	FIELDS_PER_OPERAND = 8,
	NUMBER_BASES = 3
};

/* A site with more comparisons than this is taken to be in a loop. */
enum {
	STRAIGHT_LINE_TOTAL = 4
};

struct analysis {
	const struct rq_request *request;
	struct rq_result *result;
	struct haystack haystack;
	struct candidates candidates;
	uint64_t largest_number[NUMBER_BASES]; /* that the input's runs of digits could spell */
};

/* One side of one comparison. */
struct operand {
	const struct rq_comparison *comparison;
	const struct rq_comparison *twin; /* the same in the reference's run, or NULL */
	int side;
	uint64_t value; /* for memory, these two are memory_prefix()es */
	uint64_t wanted;
	bool varies; /* the reference never had `value` here */
	bool computed; /* nor `wanted` on the other side */
};

/* Whether the reference's run had `value` as this operand. */
bool reference_had(const struct analysis *analysis, const struct operand *operand, uint64_t value);
struct rq_field make_field(const struct analysis *analysis, uint32_t offset, uint32_t size,
			   enum rq_encoding encoding);
/* Records where the operand comes from, unless a better answer is known. */
void note_field(struct analysis *analysis, const struct operand *operand, struct rq_field field);
/* Proposes `bytes` in place of `removed` bytes at the start of `field`. */
void propose(struct analysis *analysis, const struct operand *operand, struct rq_field field,
	     enum rq_rank rank, const uint8_t *bytes, uint32_t size, uint32_t removed);

/* The values that are worth giving an integer operand. */
enum {
	AIMS_MAX = 20
};

struct aim {
	uint64_t value;
	enum rq_rank rank;
};

/* `rank` is the best that the evidence for the field allows. Returns their number. */
unsigned list_aims(const struct operand *operand, enum rq_rank rank, struct aim aims[AIMS_MAX]);

/* Each returns whether the operand follows a field in that encoding. */
bool match_integer(struct analysis *analysis, const struct operand *operand);
bool match_number_text(struct analysis *analysis, const struct operand *operand);
bool match_memory(struct analysis *analysis, const struct operand *operand);
/* These go on evidence too weak to say so. */
void match_halves(struct analysis *analysis, const struct operand *operand);
void match_transform(struct analysis *analysis, const struct operand *operand);
void match_input_length(struct analysis *analysis, const struct operand *operand);

void measure_digit_runs(struct analysis *analysis);
/* The length of the printable C string at `bytes`, or 0 if it is something else. */
size_t text_length(const uint8_t *bytes, size_t size);

#endif
