/* Answers the numbers in stub 1 with their running totals in stub 2. */
#include "totals.h"
#include "bare.h"

enum {
	STUB_BYTES = 3 * HORUS_PAGE_SIZE
};

static struct horus_stub question, answer;

void harness_setup(void)
{
	question = horus_new_stub(1, STUB_BYTES);
	answer = horus_new_stub(2, STUB_BYTES);
}

static void expect_zeros(struct horus_stub stub, size_t from)
{
	for (; from < stub.bytes; from++)
		if (((const uint8_t *)stub.header)[from])
			bare_crash("an earlier run shows");
}

static void add_up(const struct numbers *asked)
{
	uint32_t count = HORUS_LENGTH(asked->values), total = 0;
	const uint32_t *values = HORUS_ARRAY(question, asked->values);
	struct numbers *reply = HORUS_BEGIN(answer, struct numbers);
	uint32_t *totals = HORUS_ALLOC(answer, reply->values, count);

	for (uint32_t i = 0; i < count; i++)
		totals[i] = total += values[i];
}

/* Any input makes it crash, after it has answered. */
void harness(const uint8_t *data, size_t size)
{
	const struct numbers *asked = HORUS_ROOT(question, struct numbers);

	(void)data;
	expect_zeros(question, asked ? question.header->used : 0);
	expect_zeros(answer, 0);
	if (asked)
		add_up(asked);
	((uint8_t *)question.header)[STUB_BYTES - 1] = 1;
	if (size)
		bare_crash("as asked");
}
