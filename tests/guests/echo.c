/* Prints a hash of each input. All inputs of a size take the same path. */
#include "bare.h"

void harness(const uint8_t *data, size_t size)
{
	char line[] = "01234567\n";
	uint32_t hash = 0;

	for (size_t i = 0; i < size; i++)
		hash = (hash + data[i] + 1) * 0x9e3779b1;
	for (int i = 0; i < 8; i++)
		line[i] = 'a' + (hash >> 4 * i & 15);
	bare_print(line);
}
