/* SPDX-License-Identifier: MIT */
#include "deterministic.h"

#include <string.h>

#include "bits.h"
#include "fields.h"
#include "filling.h"

static const struct shape {
	uint32_t width;
	bool big_endian;
} shapes[] = {{1, false}, {2, false}, {2, true}, {4, false}, {4, true}};

#define SHAPES (sizeof(shapes) / sizeof(*shapes))

static uint32_t steps(const struct horus_deterministic *walk)
{
	switch (walk->phase) {
	case HORUS_FLIP_BYTES:
		return 1;
	case HORUS_FLIP_BITS:
		return 8;
	case HORUS_ADD:
		return SHAPES * 2 * walk->arithmetic_max;
	default:
		return SHAPES * horus_boundary_count(4);
	}
}

/* False if the change does not fit, or is one that a narrower field has already had. */
static bool plan(const struct horus_deterministic *walk, struct shape *shape, uint64_t *value)
{
	bool flips = walk->phase <= HORUS_FLIP_BITS;
	uint32_t variant = walk->step / SHAPES;
	uint64_t old, changed;

	*shape = shapes[flips ? 0 : walk->step % SHAPES];
	if (shape->width > walk->size - walk->offset)
		return false;
	old = load(walk->data + walk->offset, shape->width, shape->big_endian);
	if (flips)
		*value = old ^ (walk->phase == HORUS_FLIP_BYTES ? 0xff : 1 << walk->step);
	else if (walk->phase == HORUS_ADD)
		*value = variant % 2 ? old - (variant / 2 + 1) : old + (variant / 2 + 1);
	else if (variant < horus_boundary_count(shape->width))
		*value = horus_boundary(variant);
	else
		return false;
	changed = (old ^ *value) & ((1ull << 8 * shape->width) - 1);
	return changed >> 8 * (shape->width / 2);
}

void horus_deterministic_fill(struct horus_deterministic *walk, HorusBatch *batch,
			      uint32_t batch_bytes, uint32_t count)
{
	uint32_t used = 0;

	batch->next = batch->count = 0;
	while (walk->offset < walk->size &&
	       horus_batch_has_room(batch, count, batch_bytes - used, walk->size)) {
		struct shape shape;
		uint64_t value;

		if (!walk->wanted[walk->offset] || walk->step >= steps(walk)) {
			walk->offset++;
			walk->step = 0;
			continue;
		}
		if (plan(walk, &shape, &value)) {
			memcpy(batch->data + used, walk->data, walk->size);
			store(batch->data + used + walk->offset, value, shape.width,
			      shape.big_endian);
			used = horus_batch_add(batch, used, walk->size);
		}
		walk->step++;
	}
}
