/* Planted crashes: two gates that lead to one site, and a third with a title of its own. */
#include "bare.h"

static __attribute__((noinline)) void shared_site(void)
{
	bare_crash("planted crash");
}

void harness(const uint8_t *data, size_t size)
{
	uint32_t word;

	if (size < 16)
		return;
	memcpy(&word, data, sizeof(word));
	if (word == 0x5ca1ab1e)
		shared_site();
	if (!strcmp((const char *)data + 4, "open sesame"))
		shared_site();
	if (word == 0x0ddba115)
		nyx_vmcall(NYX_KASAN, 0);
}
