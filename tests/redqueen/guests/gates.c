// SPDX-License-Identifier: MIT
/* A guest that crashes with the name of each gate that opens. */
#include "bare.h"

#ifdef UNTRACED_LIBRARY
#define LIBRARY static __attribute__((noipa, section(".untraced")))
#endif
#include "gates.h"

void harness(const uint8_t *data, size_t size)
{
	const char *name = opened_gate(data, size);

	if (name)
		bare_crash(name);
}
