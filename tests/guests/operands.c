/* Makes one comparison of each form that the VM logs, then a loop of them. */
#include "bare.h"

#define FORM(instruction)                                                                          \
	({                                                                                         \
		__asm__ volatile(instruction : "+a"(value) : : "rdx", "cc");                       \
		value = word;                                                                      \
	})

void harness(const uint8_t *data, size_t size)
{
	const uint64_t word = *(const uint64_t *)data;
	const void *left = data + 8, *right = "repeated";
	uint64_t value = word, count = 8;

	FORM("cmp $0x11, %%al");
	FORM("cmp $0x2222, %%ax");
	FORM("sub $0x33333333, %%eax");
	FORM("add $-0x4444, %%eax");
	FORM("lea -0x5555(%%rax), %%edx");
	FORM("test $0x660, %%eax");
	FORM("movabs $0x7777777777777777, %%rdx; xor %%rdx, %%rax");
	__asm__ volatile("repe cmpsb" : "+S"(left), "+D"(right), "+c"(count) : : "cc", "memory");
	if (!strcmp((const char *)data + 8, "called"))
		bare_crash("planted");
	for (uint32_t i = 0; i < size; i++) {
		value = i / 2 + 1;
		FORM("cmp $0x8888, %%eax");
	}
}
