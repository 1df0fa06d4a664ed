/* SPDX-License-Identifier: MIT */
/* Checks that blind mutation cannot pass, at least one for each encoding that Redqueen knows. */
#include "gate_library.h"
#include "integer_gates.h"
#include "text_gates.h"
#include "checksum_gates.h"

#define ENTRY(name) {#name, name}

static const struct {
	const char *name;
	bool (*opens)(const uint8_t *data, uint32_t size);
} gates[] = {
	ENTRY(little_32),
	ENTRY(little_64),
	ENTRY(big_32),
	ENTRY(big_64),
	ENTRY(little_24),
	ENTRY(zero_extended),
	ENTRY(sign_extended),
	ENTRY(narrow_range),
	ENTRY(folded_range),
	ENTRY(switch_case),
	ENTRY(split_halves),
	ENTRY(scattered_bytes),
	ENTRY(branchless_pair),
	ENTRY(added),
	ENTRY(subtracted),
	ENTRY(xored),
	ENTRY(shifted),
	ENTRY(masked),
	ENTRY(scaled),
	ENTRY(rotated),
	ENTRY(tested_bits),
	ENTRY(bit_fields),
	ENTRY(wide_128),
	ENTRY(sum_of_fields),
	ENTRY(table_entry),
	ENTRY(decimal),
	ENTRY(hex),
	ENTRY(octal),
	ENTRY(decimal_list),
	ENTRY(negative_decimal),
	ENTRY(fixed_width_hex),
	ENTRY(memory),
	ENTRY(string),
	ENTRY(long_string),
	ENTRY(copied_token),
	ENTRY(byte_loop),
	ENTRY(xored_byte_loop),
	ENTRY(constant_time),
	ENTRY(utf16_loop),
	ENTRY(utf16_memory),
	ENTRY(utf16_narrowed),
	ENTRY(utf16_big_endian),
	ENTRY(any_case),
	ENTRY(backwards),
	ENTRY(keyword_and_number),
	ENTRY(counted_string),
	ENTRY(rep_cmps),
	ENTRY(length_field),
	ENTRY(exact_length),
	ENTRY(checksum),
	ENTRY(trailing_checksum),
	ENTRY(nested_checksums),
	ENTRY(byte_checksum),
	ENTRY(digest),
	ENTRY(chunks),
	ENTRY(crc_of_constant),
};

/* The first byte picks a gate. Returns its name if the rest opens it. */
static const char *opened_gate(const uint8_t *data, uint32_t size)
{
	if (size <= GATE_SIZE_MIN)
		return NULL;
	for (volatile unsigned i = 0; i < sizeof(gates) / sizeof(*gates); i++)
		if (data[0] == i)
			return gates[i].opens(data + 1, size - 1) ? gates[i].name : NULL;
	return NULL;
}
