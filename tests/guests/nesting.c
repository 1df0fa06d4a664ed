/* Parses brackets, with a planted crash where three kinds of them nest five deep. */
#include "bare.h"

static const uint8_t *cursor;
static unsigned deepest;

static bool parse_list(unsigned depth, unsigned kinds);

static bool parse_bracket(uint8_t closing, unsigned depth, unsigned kinds)
{
	cursor++;
	return parse_list(depth + 1, kinds) && *cursor++ == closing;
}

static bool parse_list(unsigned depth, unsigned kinds)
{
	bool valid = depth < 32;

	deepest |= (depth >= 5) & (kinds == 7);
	while (valid) {
		if (*cursor == '(')
			valid = parse_bracket(')', depth, kinds | 1);
		else if (*cursor == '[')
			valid = parse_bracket(']', depth, kinds | 2);
		else if (*cursor == '{')
			valid = parse_bracket('}', depth, kinds | 4);
		else if ((*cursor >= 'a' && *cursor <= 'z') || *cursor == ',' || *cursor == ';')
			cursor++;
		else
			break;
	}
	return valid;
}

void harness(const uint8_t *data, size_t size)
{
	cursor = data;
	if (parse_list(0, 0) && cursor == data + size && deepest)
		bare_crash("planted: deep nesting");
}
