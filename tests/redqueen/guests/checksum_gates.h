/* SPDX-License-Identifier: MIT */
GATE(length_field)
{
	return be32(data + 4) == size - 8 && LOAD(uint32_t, data) == 0x4c454e21;
}
GATE(exact_length)
{
	return size == 1234;
}

GATE(checksum)
{
	return LOAD(uint32_t, data) == crc32(data + 4, 24) && be32(data + 8) == 0x49484452;
}

GATE(trailing_checksum)
{
	return size < 512 && be32(data + size - 4) == crc32(data, size - 4) &&
	       !compare_memory(data + 3, "trailer", 7);
}

GATE(nested_checksums)
{
	return be32(data) == crc32(data + 4, 40) &&
	       LOAD(uint16_t, data + 6) == sum16(data + 8, 30) &&
	       LOAD(uint32_t, data + 10) == crc32(data + 14, 16) &&
	       LOAD(uint64_t, data + 16) == 0x0ddba11c0ffee000;
}

GATE(byte_checksum)
{
	return data[40] == (uint8_t)sum16(data, 40) && be32(data + 4) == 0x4e4d4541 &&
	       !compare_string((const char *)data + 12, "GPGGA");
}

GATE(digest)
{
	uint32_t computed[3] = {crc32(data, 20), sum16(data, 20), crc32(data + 1, 19)};

	return !compare_memory(data + 20, computed, sizeof(computed)) &&
	       be32(data + 2) == 0x5167ed00;
}

GATE(chunks)
{
	for (unsigned at = 0; at < 48; at += 16)
		if (be32(data + at + 12) != crc32(data + at, 12))
			return false;
	return be32(data) == 0x49484452 && be32(data + 32) == 0x49454e44;
}

GATE(crc_of_constant)
{
	return crc32(data + 2, 8) == 0xdebb20e3;
}
