/* A field of every shape. */
#include <horus_stub.h>
#include <stdbool.h>

#define GRID 2

enum colour {
	RED,
	GREEN
};

struct point {
	int16_t x;
	int16_t y;
};

struct node {
	uint64_t value;
	HORUS_REF(char) name;
	HORUS_REF(struct node) children;
};

struct shapes {
	int8_t small;
	bool flag;
	uint16_t medium;
	enum colour colour;
	double ratio;
	uint8_t tag[8];
	struct point grid[GRID][GRID];
	HORUS_REF(int32_t) numbers;
	HORUS_REF(struct point) points;
	struct node tree;
};

struct summary {
	int64_t sum;
	uint64_t dirt; /* bytes of the request stub that are not zero */
	HORUS_REF(uint32_t) squares;
};
