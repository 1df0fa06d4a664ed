// SPDX-License-Identifier: MIT
/* Formats with checksums, and planted crashes behind them. -DFORMAT= names the one to parse. */
#include "bare.h"
#include "gate_library.h"

static const volatile bool rare[256] = {[200 ... 203] = true};

static uint32_t be16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

OPAQUE uint8_t byte_sum(const uint8_t *data, uint32_t size)
{
	uint8_t sum = 0;

	while (size--)
		sum += *data++;
	return sum;
}

/* Zero if all is well. */
OPAQUE uint16_t internet_sum(const uint8_t *data, uint32_t size, uint32_t sum)
{
	for (uint32_t i = 0; i < size; i++)
		sum += data[i] << (~i & 1) * 8;
	while (sum >> 16)
		sum = (sum >> 16) + (sum & 0xffff);
	return ~sum;
}

/* No comparison shows the first two, so mutants must find them. The third takes Redqueen. */
static void body(const uint8_t *data, uint32_t size)
{
	if (rare[data[1]])
		bare_crash("changed");
	if (rare[size % 256])
		bare_crash("resized");
	if (be32(data + 4) == 0x600dcafe)
		bare_crash("solved");
}

GATE(table)
{
	if (be32(data) != 0x5441424c || byte_sum(data, size))
		return false;
	body(data + 16, size);
	return true;
}

GATE(segment)
{
	uint32_t length = be16(data + 2);

	if (data[0] != 0x45 || internet_sum(data, 20, 0) || data[9] != 6)
		return false;
	if (length < 40 || length > size)
		return false;
	if (internet_sum(data + 20, length - 20,
			 (uint16_t)~internet_sum(data + 12, 8, data[9] + length - 20)))
		return false;
	if (rare[data[13]])
		bare_crash("readdressed");
	if (rare[(length + 130) % 256])
		bare_crash("shortened");
	body(data + 40, size);
	return true;
}

/* A sum of the header, which holds a CRC of the rest. */
GATE(archive)
{
	if (data[0] != byte_sum(data + 1, 15) || be32(data + 4) != crc32(data + 16, size - 16))
		return false;
	body(data + 16, size);
	return true;
}

GATE(archive_crc_first)
{
	if (be32(data + 4) != crc32(data + 16, size - 16) || byte_sum(data, 16))
		return false;
	body(data + 16, size);
	return true;
}

/* Both cover everything after their fields. */
GATE(overlapping)
{
	if (byte_sum(data, size) || be32(data + 1) != crc32(data + 5, size - 5))
		return false;
	body(data + 16, size);
	return true;
}

/* The same, with algorithms that Horus does not know. */
GATE(unknown)
{
	if (data[0] != (uint8_t)sum16(data + 1, size - 1) ||
	    be16(data + 1) != sum16(data + 3, size - 3))
		return false;
	body(data + 16, size);
	return true;
}

GATE(equal_bytes)
{
	if (data[3] != data[9])
		return false;
	body(data + 16, size);
	return true;
}

void harness(const uint8_t *data, size_t size)
{
	if (size >= GATE_SIZE_MIN)
		FORMAT(data, size);
}
