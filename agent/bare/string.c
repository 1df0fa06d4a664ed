/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#include "string.h"

#define WEAK __attribute__((weak))

WEAK void *memmove(void *to, const void *from, size_t size)
{
	const unsigned char *source = from;
	unsigned char *target = to;

	for (size_t i = 0; i < size; i++) {
		size_t at = target < source ? i : size - 1 - i;

		target[at] = source[at];
	}
	return to;
}

WEAK void *memcpy(void *to, const void *from, size_t size)
{
	return memmove(to, from, size);
}

WEAK void *memset(void *to, int byte, size_t size)
{
	void *cursor = to;

	__asm__ volatile("rep stosb" : "+D"(cursor), "+c"(size) : "a"(byte) : "memory");
	return to;
}

WEAK int memcmp(const void *a, const void *b, size_t size)
{
	const unsigned char *left = a, *right = b;

	for (; size; size--, left++, right++)
		if (*left != *right)
			return *left - *right;
	return 0;
}

WEAK int strncmp(const char *a, const char *b, size_t size)
{
	for (; size; size--, a++, b++)
		if (*a != *b || !*a)
			return (unsigned char)*a - (unsigned char)*b;
	return 0;
}

WEAK int strcmp(const char *a, const char *b)
{
	return strncmp(a, b, -1);
}

WEAK size_t strlen(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}
