/* A parser with planted bugs. -DFIXED mends the first, and -DALL_FIXED the second too. */
#include "bare.h"

#define KEPT __attribute__((noinline))

static volatile uint32_t sink, armed;

static KEPT uint32_t scramble(const uint8_t *data, size_t size)
{
	uint32_t hash = 0x811c9dc5;

	while (size--)
		hash = (hash ^ *data++) * 0x01000193;
	return hash & 0x7fffffff;
}

static KEPT void locked_room(const uint8_t *data)
{
	for (int i = 0; i < data[0]; i++)
		sink += data[i] * 3; /* never runs */
}

static KEPT void first_bug(void)
{
#if !defined(FIXED) && !defined(ALL_FIXED)
	bare_print("about to fail\n");
	bare_crash("planted first");
#endif
}

static KEPT void second_bug(void)
{
#ifndef ALL_FIXED
	bare_print("\x1b[2Jsecond log\n");
	bare_crash("planted [red]second\x1b[31m");
#endif
}

void harness(const uint8_t *data, size_t size)
{
	if (size < 4)
		return;
	if (data[0] == 'a')
		sink = 1; /* runs once */
	if (data[0] == 'b')
		sink = 2;
	if (data[1] == 'c')
		sink = 3;
	sink = scramble(data, 4);
	if (sink == 0xfeedface) /* stuck: <script> */
		locked_room(data);
	for (size_t i = 0; i + 2 <= size; i++) {
		if (!memcmp(data + i, "!1", 2))
			first_bug();
		if (!memcmp(data + i, "!2", 2))
			second_bug();
		while (!memcmp(data + i, "!H", 2))
			sink++;
	}
	/* Only a guest that is not restored between runs gets this far. */
	if (!memcmp(data, "fire", 4) && armed) {
		bare_print("was armed\n");
		bare_crash("planted stateful");
	}
	armed = !memcmp(data, "arm!", 4);
}
