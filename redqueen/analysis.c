// SPDX-License-Identifier: MIT
/*
 * For each operand of each comparison:
 * 1. look for it in the input, under each encoding;
 * 2. keep the places where the reference input explains the reference's operand too;
 * 3. propose the other operand there, in the same encoding.
 */
#include "analysis.h"

#include <string.h>

/* `sub` or `lea` often opens a jump table, whose cases are the next few values. */
enum {
	JUMP_TABLE_CASES = 16
};
enum {
	CONSTANT_TEXT_MIN = 3
};
enum {
	SIGHTINGS_ANALYSED = 2
};

bool reference_had(const struct analysis *analysis, const struct operand *operand, uint64_t value)
{
	/* Two zeros are never logged. */
	return (!value && !operand->wanted) ||
	       log_with_operand(analysis->request->reference_log, operand->comparison->site,
				operand->side, value);
}

static const struct rq_comparison *find_twin(const struct analysis *analysis,
					     const struct operand *operand)
{
	const struct rq_log *log = analysis->request->reference_log;
	const struct rq_comparison *ours = operand->comparison;
	const struct rq_comparison *theirs = rq_log_find(log, ours->site, ours->ordinal);
	int other = !operand->side;

	/* Repeats are not logged, so the ordinals of two runs can drift apart. */
	if (!theirs || (!is_memory(ours) && theirs->operand[other] != operand->wanted))
		theirs = log_with_operand(log, ours->site, other, operand->wanted);
	return theirs && theirs->kind == ours->kind ? theirs : NULL;
}

struct rq_field make_field(const struct analysis *analysis, uint32_t offset, uint32_t size,
			   enum rq_encoding encoding)
{
	const struct rq_request *request = analysis->request;

	return (struct rq_field){
		.offset = offset,
		.size = size,
		.encoding = encoding,
		.follows = memcmp(request->input + offset, request->reference + offset, size),
	};
}

static uint32_t index_of(const struct analysis *analysis, const struct operand *operand)
{
	return operand->comparison - analysis->request->log->comparisons;
}

void note_field(struct analysis *analysis, const struct operand *operand, struct rq_field field)
{
	struct rq_field *known = &analysis->result->fields[index_of(analysis, operand)];

	if (field.follows != known->follows ? field.follows : field.size > known->size)
		*known = field;
}

void propose(struct analysis *analysis, const struct operand *operand, struct rq_field field,
	     enum rq_rank rank, const uint8_t *bytes, uint32_t size, uint32_t removed)
{
	struct rq_candidate candidate = {
		.bytes = bytes,
		.size = size,
		.offset = field.offset,
		.removed = removed,
		.comparison = index_of(analysis, operand),
		.rank = rank,
		.encoding = field.encoding,
		.computed = operand->computed,
	};

	candidates_add(&analysis->candidates, candidate);
}

unsigned list_aims(const struct operand *operand, enum rq_rank rank, struct aim aims[AIMS_MAX])
{
	const struct rq_comparison *comparison = operand->comparison;
	enum rq_rank near = rank == RQ_EXACT ? RQ_NEAR : RQ_GUESS;
	uint64_t wanted = operand->wanted;
	unsigned count = 0;

	if (comparison->kind == HORUS_CMP_TEST) {
		aims[count++] = (struct aim){operand->value & ~wanted, rank};
		aims[count++] = (struct aim){operand->value | wanted, rank};
		return count;
	}
	aims[count++] = (struct aim){wanted, rank};
	if (rank == RQ_GUESS)
		return count;
	aims[count++] = (struct aim){wanted + 1, near};
	aims[count++] = (struct aim){wanted - 1, near};
	if (rank == RQ_EXACT && comparison->kind != HORUS_CMP_COMPARE && comparison->immediate)
		for (unsigned step = 2; step < JUMP_TABLE_CASES; step++)
			aims[count++] = (struct aim){wanted + step, RQ_GUESS};
	for (unsigned i = 0; i < count; i++)
		aims[i].value = low_bytes(aims[i].value, comparison->width);
	return count;
}

static void keep_constant(struct rq_result *result, const struct operand *operand)
{
	const struct rq_comparison *comparison = operand->comparison;
	struct rq_constant constant = {0};

	if (result->constant_count == RQ_CONSTANTS_MAX || operand->computed)
		return;
	if (is_memory(comparison)) {
		const uint8_t *bytes = comparison->bytes[!operand->side];
		size_t size = text_length(bytes, comparison->operand[!operand->side]);

		if (size < CONSTANT_TEXT_MIN)
			return;
		constant.size = smaller(size, sizeof(constant.bytes));
		memcpy(constant.bytes, bytes, constant.size);
	} else {
		/* Havoc finds single bytes unaided, and a steady variable is mostly a pointer. */
		constant.size = field_size(operand->wanted, comparison->width);
		if (constant.size < 2 || comparison->kind == HORUS_CMP_TEST ||
		    !(comparison->immediate || operand->varies))
			return;
		store(constant.bytes, operand->wanted, constant.size, false);
	}
	for (uint32_t i = 0; i < result->constant_count; i++)
		if (!memcmp(&result->constants[i], &constant, sizeof(constant)))
			return;
	result->constants[result->constant_count++] = constant;
}

static struct operand make_operand(const struct analysis *analysis,
				   const struct rq_comparison *comparison, int side)
{
	const struct rq_log *reference = analysis->request->reference_log;
	uint64_t values[2] = {comparison->operand[0], comparison->operand[1]};
	struct operand operand;

	for (int i = 0; i < 2 && is_memory(comparison); i++)
		values[i] = memory_prefix(comparison->bytes[i], comparison->operand[i]);
	operand = (struct operand){
		.comparison = comparison,
		.side = side,
		.value = values[side],
		.wanted = values[!side],
		.varies = !log_with_operand(reference, comparison->site, side, values[side]),
		.computed = !comparison->immediate &&
			    !log_with_operand(reference, comparison->site, !side, values[!side]),
	};
	operand.twin = find_twin(analysis, &operand);
	return operand;
}

static bool match_plainly(struct analysis *analysis, const struct operand *operand)
{
	if (is_memory(operand->comparison))
		return match_memory(analysis, operand);
	if (match_integer(analysis, operand))
		return true;
	return operand->comparison->kind != HORUS_CMP_TEST && match_number_text(analysis, operand);
}

static void match_loosely(struct analysis *analysis, const struct operand *operand)
{
	if (is_memory(operand->comparison))
		return;
	if (!operand->varies) {
		match_input_length(analysis, operand);
	} else if (!operand->computed) {
		match_halves(analysis, operand);
		match_transform(analysis, operand);
	}
}

/* In a loop only the last comparison, which may have ended it, is worth executions. */
static bool suits_bit_solver(const struct rq_comparison *comparison)
{
	return !is_memory(comparison) && comparison->kind != HORUS_CMP_TEST &&
	       !operands_equal(comparison) &&
	       (comparison->site_total <= STRAIGHT_LINE_TOTAL ||
		comparison->ordinal + 1 == comparison->site_total);
}

static void analyse_comparison(struct analysis *analysis, uint32_t index)
{
	const struct rq_comparison *comparison = &analysis->request->log->comparisons[index];
	struct rq_result *result = analysis->result;
	int sides = comparison->immediate ? 1 : 2;
	bool explained = false, varies = false;

	for (int side = 0; side < sides; side++) {
		struct operand operand = make_operand(analysis, comparison, side);

		varies |= operand.varies;
		if (match_plainly(analysis, &operand)) {
			explained = true;
			/* A name of another length may need more than this edit to fit in. */
			if (is_memory(comparison))
				keep_constant(result, &operand);
			continue;
		}
		match_loosely(analysis, &operand);
		keep_constant(result, &operand);
	}
	if (varies && !explained && suits_bit_solver(comparison) &&
	    result->unexplained_count < RQ_UNEXPLAINED_MAX)
		result->unexplained[result->unexplained_count++] = index;
}

/*
 * Most of a kernel's comparisons are the same whatever the input, and only look like some of its
 * bytes. Once their edits have had a few turns, they get ever rarer ones.
 */
static bool is_familiar(const struct rq_request *request, const struct rq_comparison *comparison)
{
	struct rq_sightings *sightings = request->sightings;
	uint8_t *count;

	if (!sightings || !log_contains(request->reference_log, comparison))
		return false;
	/* In a crowded table, a new comparison would often seem familiar. */
	if (sightings->used == sizeof(sightings->counts) / 16)
		memset(sightings, 0, sizeof(*sightings));
	count = &sightings->counts[whole_key(comparison) % sizeof(sightings->counts)];
	sightings->used += !*count;
	++*count;
	return *count > SIGHTINGS_ANALYSED && *count & (*count - 1);
}

struct rq_result *rq_analyse(const struct rq_request *request)
{
	const struct rq_log *log = request->log, *earlier = request->earlier_log;
	struct rq_result *result = calloc(1, sizeof(*result));
	struct analysis analysis = {.request = request, .result = result};

	if (!result)
		return NULL;
	result->fields = calloc(log->count + 1, sizeof(*result->fields));
	if (!result->fields || !candidates_init(&analysis.candidates, request, result))
		goto fail;
	haystack_init(&analysis.haystack, request);
	measure_digit_runs(&analysis);

	/* Backwards: the comparison that stopped the input is near the end. */
	for (uint32_t i = log->count; i--;)
		if (!(earlier && log_contains(earlier, &log->comparisons[i])) &&
		    !is_familiar(request, &log->comparisons[i]))
			analyse_comparison(&analysis, i);

	candidates_finish(&analysis.candidates, result);
	haystack_free(&analysis.haystack);
	if (!analysis.haystack.out_of_memory)
		return result;
fail:
	rq_result_free(result);
	return NULL;
}

void rq_result_free(struct rq_result *result)
{
	free(result->candidates);
	free(result->fields);
	free(result->pool);
	free(result);
}
