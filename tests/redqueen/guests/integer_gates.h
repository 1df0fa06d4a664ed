/* SPDX-License-Identifier: MIT */
GATE(little_32)
{
	return LOAD(uint32_t, data + 4) == 0xdeadbeef;
}
GATE(little_64)
{
	return LOAD(uint64_t, data + 9) == 0x1122334455667788;
}
GATE(big_32)
{
	return be32(data + 3) == 0xcafebabe;
}
GATE(big_64)
{
	return __builtin_bswap64(LOAD(uint64_t, data + 8)) == wide_key;
}
GATE(little_24)
{
	return (data[5] | data[6] << 8 | data[7] << 16) == 0xabcdef;
}

GATE(zero_extended)
{
	static volatile uint64_t wanted = 0xf00dfeed;

	return LOAD(uint32_t, data + 12) == wanted;
}

GATE(sign_extended)
{
	static volatile int64_t first = -123456789, second = -12345;

	return LOAD(int32_t, data) == first && (int16_t)(data[6] << 8 | data[7]) == second;
}

GATE(narrow_range)
{
	static volatile uint32_t low = 0x70000010, high = 0x70000012;
	uint32_t value = LOAD(uint32_t, data + 2);

	return value > low && value < high;
}

GATE(folded_range)
{
	uint32_t value = be32(data + 6);

	return value > 0x41424340 && value < 0x41424348;
}

GATE(switch_case)
{
	switch (LOAD(uint32_t, data)) {
	case 0x30313233:
		return data[5] == 1 && data[5] + byte_key == 0;
	case 0x30313234:
		key = key;
		return false;
	case 0x30313235:
		wide_key = wide_key;
		return false;
	case 0x30313236:
		byte_key = byte_key;
		return false;
	case 0x30313238:
		return true;
	case 0x3031323a:
		return byte_key == 0;
	}
	return false;
}

GATE(split_halves)
{
	return ((uint64_t)LOAD(uint32_t, data + 2) << 32 | be32(data + 20)) == wide_key;
}

GATE(scattered_bytes)
{
	return ((uint32_t)data[30] << 24 | data[3] << 16 | data[17] << 8 | data[9]) == key;
}

GATE(branchless_pair)
{
	return (LOAD(uint32_t, data) == 0x600df00d) & (LOAD(uint32_t, data + 16) == 0x0badcafe);
}

GATE(added)
{
	return LOAD(uint32_t, data + 1) + key == 0x13572468;
}
GATE(subtracted)
{
	return wide_key - LOAD(uint64_t, data + 5) == 0x7766554433221100;
}
GATE(xored)
{
	return (be32(data + 7) ^ key) == 0x2468ace0;
}
GATE(shifted)
{
	return LOAD(uint64_t, data + 3) >> 13 == 0x5a5a5a5a5a5a5;
}
GATE(masked)
{
	return (LOAD(uint64_t, data) & 0x0ff0f0ff3cf00ff0) == 0x0120304528700890;
}
GATE(scaled)
{
	return (LOAD(uint32_t, data + 10) ^ key) * 2654435761u + key == 0x31415926;
}

GATE(rotated)
{
	uint32_t value = be32(data + 4) + key;

	return ((value << 7 | value >> 25) ^ key) == 0x27182818;
}

GATE(tested_bits)
{
	bool clear;

	__asm__("testl $0x7ff7fdef, %1" : "=@ccz"(clear) : "r"(LOAD(uint32_t, data + 8) ^ key));
	return clear;
}

GATE(bit_fields)
{
	struct __attribute__((packed)) {
		uint64_t low : 5, middle : 27, gap : 3, high : 29;
	} bits;

	__builtin_memcpy(&bits, data + 6, sizeof(bits));
	return bits.middle == 0x5eed123 && bits.high == 0x1badd00d;
}

GATE(wide_128)
{
	return LOAD(uint64_t, data + 1) == wide_key && be32(data + 9) == ~key &&
	       !((LOAD(uint64_t, data + 16) ^ 0x1020304050607080) |
		 (LOAD(uint64_t, data + 24) - wide_key));
}

GATE(sum_of_fields)
{
	return LOAD(uint32_t, data) + be32(data + 20) == 0xfacefeed;
}

GATE(table_entry)
{
	uint32_t id = LOAD(uint32_t, data + 8), entry = key;

	for (unsigned i = 0; i < 300; i++, entry = entry * 1664525 + 1013904223)
		if (id == entry)
			return i == 287;
	return false;
}
