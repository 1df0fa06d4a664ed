/* Lets one guest play several parts, chosen with --harness. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include "bare.h"

static inline bool scenario(const char *name)
{
	size_t line = strlen(bare_command_line), length = strlen(name);
	const char *ending = bare_command_line + line - length;

	return line > length && ending[-1] == '=' && !strcmp(ending, name);
}

static inline void print_hex(uint64_t value)
{
	char text[18] = "";

	for (int digit = 0; digit < 16; digit++)
		text[digit] = "0123456789abcdef"[value >> (60 - 4 * digit) & 15];
	text[16] = '\n';
	bare_print(text);
}

#endif
