/* The least that a target can do. */
#include "bare.h"

void harness(const uint8_t *data, size_t size)
{
	if (size > 2 && data[0] == 'a' && data[1] == 'b')
		__asm__ volatile("nop");
}
