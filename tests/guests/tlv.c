/* Records of a 16-bit type and length, with a planted crash at a long value four levels down. */
#include "bare.h"

enum {
	LIST = 1
};

static unsigned longest;

static bool parse(const uint8_t *data, size_t size, unsigned depth)
{
	while (size >= 4) {
		unsigned type = data[0] << 8 | data[1], length = data[2] << 8 | data[3];

		if (length > size - 4 || (type == LIST && !parse(data + 4, length, depth + 1)))
			return false;
		longest |= length * (type != LIST && depth == 4);
		data += 4 + length;
		size -= 4 + length;
	}
	return !size;
}

void harness(const uint8_t *data, size_t size)
{
	if (parse(data, size, 0) & (longest >= 256))
		bare_crash("planted: a long value");
}
