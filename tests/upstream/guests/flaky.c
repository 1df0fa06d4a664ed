/* Takes another path in every PERIOD-th run, whatever the input. */
#include "bare.h"

static volatile uint32_t runs[1024] __attribute__((aligned(4096)));

void harness_setup(void)
{
	bare_call(NYX_PERSIST_PAGE_PAST_SNAPSHOT, (const void *)runs);
}

void harness(const uint8_t *data, size_t size)
{
	(void)data;
	(void)size;
	if (++runs[0] % PERIOD == 0)
		runs[1]++;
}
