/* Makes one comparison of each form that the VM logs, then a loop of them. */
#include "bare.h"

#define FORM(instruction)                                                                          \
	({                                                                                         \
		__asm__ volatile(instruction : "+a"(value) : "b"(data) : "rdx", "cc");             \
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
	/* A masked equality, and a byte of a bit stream; then a hash's xor, and KASAN's check. */
	FORM("mov $0x99999999, %%edx; xor %%edx, %%eax; and $-256, %%eax; jz 1f; 1:");
	FORM("mov $8, %%edx; shr $3, %%rdx; mov %1, %%rax; movzbl (%%rax,%%rdx), %%eax; cmp $0x5a, "
	     "%%al");
	FORM("mov $0xbad, %%edx; xor %%edx, %%eax; add %%eax, %%edx");
	FORM("mov $16, %%edx; shr $3, %%rdx; mov %1, %%rax; movzbl (%%rax,%%rdx), %%eax; cmp $7, "
	     "%%al");
	__asm__ volatile("repe cmpsb" : "+S"(left), "+D"(right), "+c"(count) : : "cc", "memory");
	if (!strcmp((const char *)data + 8, "called"))
		bare_crash("planted");
	for (uint32_t i = 0; i < size; i++) {
		value = i / 2 + 1;
		FORM("cmp $0x8888, %%eax");
	}
}
