/* Needs an input of INPUT_BYTES, and compares fields all over it. */
#include "bare.h"

#define FIELDS 200

static volatile int matches;

void harness(const uint8_t *data, size_t size)
{
	for (uint32_t i = 0; size >= INPUT_BYTES && i < FIELDS; i++) {
		if (*(const volatile uint32_t *)(data + i * (INPUT_BYTES / FIELDS)) ==
		    0x5000000 + i)
			matches++;
	}
}
