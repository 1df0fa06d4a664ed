// SPDX-License-Identifier: MIT
/* Operands that are the input's length, less a header: `size - 4 == K`. */
#include "analysis.h"

enum {
	HEADER_MAX = 16,
	GROWTH_MAX = 64 * 1024
};

static void propose_length(struct analysis *analysis, const struct operand *operand,
			   enum rq_rank rank, uint64_t length)
{
	static const uint8_t zeros[GROWTH_MAX];
	uint32_t size = analysis->request->size;
	struct rq_field end = {.offset = smaller(size, length), .encoding = RQ_INPUT_LENGTH};

	if (length && length - end.offset <= GROWTH_MAX)
		propose(analysis, operand, end, rank, zeros, length - end.offset,
			size - end.offset);
}

void match_input_length(struct analysis *analysis, const struct operand *operand)
{
	const struct rq_comparison *comparison = operand->comparison;
	uint32_t size = analysis->request->size;
	uint64_t header = size - operand->value;
	struct aim aims[AIMS_MAX];
	unsigned count;

	if (operand->value > size || header > HEADER_MAX || comparison->kind == HORUS_CMP_TEST ||
	    comparison->site_total > STRAIGHT_LINE_TOTAL)
		return;
	count = list_aims(operand, RQ_LIKELY, aims);
	for (unsigned i = 0; i < count; i++)
		propose_length(analysis, operand, aims[i].rank, aims[i].value + header);
	if (!header)
		note_field(analysis, operand,
			   (struct rq_field){.size = size, .encoding = RQ_INPUT_LENGTH});
}
