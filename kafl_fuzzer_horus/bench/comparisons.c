// SPDX-License-Identifier: MIT
/* A harness that makes COMPARISONS distinct comparisons, of which four are of its input. */
#include "bare.h"

enum {
	INPUT_SITES = 4
};

/* Many sites, because each logs only a few hundred pairs. */
enum {
	SITES = 250,
	OTHERS = COMPARISONS - INPUT_SITES
};

/* In assembly, so that the loop itself compares nothing. */
#define COMPARE_COUNTER(rounds, sites)                                                             \
	do {                                                                                       \
		uint32_t left_ = (rounds), counter_ = 0x10000000;                                  \
		__asm__ volatile(                                                                  \
			"1: .rept %c2; cmpl $0x7fffffff, %1; incl %1; .endr; decl %0; jnz 1b"      \
			: "+r"(left_), "+r"(counter_)                                              \
			: "i"(sites));                                                             \
	} while (0)

void harness(const uint8_t *data, size_t size)
{
	const volatile uint32_t *words = (const uint32_t *)data;

	(void)size;
	if (OTHERS / SITES)
		COMPARE_COUNTER(OTHERS / SITES, SITES);
	COMPARE_COUNTER(1, OTHERS % SITES);
	if (words[0] == 0x11111111 || words[100] == 0x22222222 || words[500] == 0x33333333 ||
	    words[1000] == 0x44444444)
		__asm__ volatile("nop");
}
