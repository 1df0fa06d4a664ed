/* Adds up a request, and answers with as many squares as its `medium` asks for. */
#include "bare.h"
#include "shapes.h"

#define REQUEST_BYTES (3 * HORUS_PAGE_SIZE)

static struct horus_stub requests, summaries;

void harness_setup(void)
{
	requests = horus_new_stub(1, REQUEST_BYTES);
	summaries = horus_new_stub(2, 2 * HORUS_PAGE_SIZE);
}

static int64_t sum_of_tree(const struct node *node)
{
	int64_t sum = node->value;
	const struct node *child;

	for (uint32_t i = 0; (child = HORUS_AT(requests, node->children, i)); i++)
		sum += sum_of_tree(child);
	return sum;
}

static void answer(const uint8_t *data, size_t size)
{
	const struct shapes *request = HORUS_ROOT(requests, struct shapes);
	struct summary *summary = HORUS_BEGIN(summaries, struct summary);
	uint8_t *raw = (uint8_t *)requests.header;

	for (int i = 0; i < REQUEST_BYTES; i++)
		summary->dirt += raw[i] != 0;
	if (request) {
		const int32_t *numbers = HORUS_ARRAY(requests, request->numbers);
		uint32_t *squares = HORUS_ALLOC(summaries, summary->squares, request->medium);

		summary->sum = request->small + request->grid[1][0].y + sum_of_tree(&request->tree);
		for (uint32_t i = 0; i < HORUS_LENGTH(request->numbers); i++)
			summary->sum += numbers[i];
		for (uint32_t i = 0; squares && i < request->medium; i++)
			squares[i] = i * i;
	}
	if (size && data[0] == 's')
		memset(raw, 0xff, REQUEST_BYTES);
	if (size > 3 && *(const uint32_t *)data == 0x5ca1ab1e)
		bare_crash("planted crash");
}

void harness(const uint8_t *data, size_t size)
{
	if (size && data[0] == 'i') {
		bare_call(NYX_CREATE_TMP_SNAPSHOT, NULL);
		bare_call(NYX_NEXT_PAYLOAD, NULL);
	}
	answer(data, size);
}
