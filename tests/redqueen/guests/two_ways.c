// SPDX-License-Identifier: MIT
/* An integer gate and a strcmp gate lead to one planted crash. */
#include "bare.h"
#include "string.h"

void harness(const uint8_t *data, size_t size)
{
	if (size < 16)
		return;
	if (*(const uint32_t *)data == 0xdeadbeef || !strcmp((const char *)data + 4, "open sesame"))
		bare_crash("planted");
}
