/* The root of both stubs of totals.c. */
#include <horus_stub.h>

struct numbers {
	HORUS_REF(uint32_t) values;
};
