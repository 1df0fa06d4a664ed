/* SPDX-License-Identifier: MIT */
GATE(decimal)
{
	return parse_number(&data, data + size, 10) == 4815162342;
}
GATE(hex)
{
	return parse_number(&data, data + size, 16) == 0xfeedc0de77;
}
GATE(octal)
{
	return parse_number(&data, data + size, 8) == 07654321012;
}

GATE(decimal_list)
{
	const uint8_t *end = data + size;

	return parse_number(&data, end, 10) == 31337 && *data++ == ',' &&
	       parse_number(&data, end, 10) == 271828;
}

GATE(negative_decimal)
{
	const uint8_t *end = data + size;

	return *data++ == '-' && -(int32_t)parse_number(&data, end, 10) == -20240229;
}

GATE(fixed_width_hex)
{
	const uint8_t *text = data;

	return parse_number(&text, data + 12, 16) == 0xc0ffee42 && text == data + 12;
}

GATE(memory)
{
	return !compare_memory(data + 5, "\x89MAGIC\0\r\n\x1a\xff", 11);
}
GATE(string)
{
	return !compare_string((const char *)data + 2, "open sesame");
}

GATE(long_string)
{
	return !compare_string("a pass phrase that is longer than the sixty-four bytes that "
			       "Nyx would have logged of it",
			       (const char *)data);
}

GATE(copied_token)
{
	char token[24] = {0};

	for (unsigned i = 0; i < sizeof(token) - 1 && data[i] != ';'; i++)
		token[i] = data[i];
	return !compare_string(token, "mount");
}

GATE(byte_loop)
{
	static const volatile char wanted[] = "bookkeeper's balloon committee";

	for (unsigned i = 0; i < sizeof(wanted) - 1; i++)
		if (data[4 + i] != wanted[i])
			return false;
	return true;
}

GATE(xored_byte_loop)
{
	static const volatile uint8_t wanted[] = "obfuscated-secret";

	for (unsigned i = 0; i < sizeof(wanted) - 1; i++)
		if ((uint8_t)(data[i] ^ (byte_key + i)) != wanted[i])
			return false;
	return true;
}

GATE(constant_time)
{
	static const volatile uint8_t wanted[] = "no early exit here";
	uint8_t difference = 0;

	for (unsigned i = 0; i < sizeof(wanted) - 1; i++)
		difference |= data[i] ^ wanted[i];
	return !difference;
}

GATE(utf16_loop)
{
	static const volatile char wanted[] = "Administrator";

	for (unsigned i = 0; i < sizeof(wanted) - 1; i++)
		if (LOAD(uint16_t, data + 2 * i) != wanted[i])
			return false;
	return true;
}

GATE(utf16_memory)
{
	return !compare_memory(data + 6, u"BootOrder", sizeof(u"BootOrder"));
}

GATE(utf16_narrowed)
{
	char name[16] = {0};

	for (unsigned i = 0; i < sizeof(name) - 1; i++)
		name[i] = data[2 * i];
	return !compare_string(name, "SecureBoot") && !data[1] && !data[9] && !data[19];
}

GATE(utf16_big_endian)
{
	static const volatile char wanted[] = "Joliet";

	for (unsigned i = 0; i < sizeof(wanted); i++)
		if ((data[3 + 2 * i] << 8 | data[4 + 2 * i]) != wanted[i])
			return false;
	return true;
}

GATE(any_case)
{
	static const volatile char wanted[] = "content-length";

	for (unsigned i = 0; i < sizeof(wanted) - 1; i++)
		if ((data[i] >= 'A' && data[i] <= 'Z' ? data[i] + 32 : data[i]) != wanted[i])
			return false;
	return true;
}

GATE(backwards)
{
	static const volatile char wanted[] = ".tar.gz.sig";

	for (unsigned i = sizeof(wanted) - 1; i--;)
		if (data[20 + i] != wanted[i])
			return false;
	return true;
}

GATE(keyword_and_number)
{
	static const char *const keywords[] = {"get", "getattr", "set", "setxattr", "seek"};
	const uint8_t *number = data + 16;

	for (unsigned i = 0; i < sizeof(keywords) / sizeof(*keywords); i++)
		if (!compare_string((const char *)data, keywords[i]))
			return i == 3 && parse_number(&number, data + size, 10) == 65535000;
	return false;
}

GATE(counted_string)
{
	return data[0] == 9 && !compare_memory(data + 1, "localhost", data[0]) &&
	       be32(data + 1 + data[0]) == 0x7f000001;
}

GATE(rep_cmps)
{
	const void *ours = data + 7, *wanted = "\xf0string\0instruction";
	size_t count = 19;
	bool equal;

	__asm__("repe cmpsb" : "=@ccz"(equal), "+S"(ours), "+D"(wanted), "+c"(count) : : "memory");
	return equal;
}
