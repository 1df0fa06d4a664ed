// SPDX-License-Identifier: MIT
/* A planted crash behind a CRC. It needs a size that no comparison shows, so havoc must find it. */
#include "bare.h"
#include "gate_library.h"

static const volatile bool fatal_sizes[256] = {[200 ... 203] = true};

void harness(const uint8_t *data, size_t size)
{
	if (size >= 8 && be32(data) == crc32(data + 4, size - 4) && fatal_sizes[size % 256])
		bare_crash("planted");
}
