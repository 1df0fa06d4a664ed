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

static uint32_t steps(const struct horus_deterministic *state)
{
	switch (state->phase) {
	case HORUS_FLIP_BYTES:
		return 1;
	case HORUS_FLIP_BITS:
		return 8;
	case HORUS_ADD:
		return SHAPES * 2 * state->arithmetic_max;
	default:
		return SHAPES * horus_boundary_count(4);
	}
}

/* False if the change does not fit, or is one that a narrower field has already had. */
static bool plan(const struct horus_deterministic *state, struct shape *shape, uint64_t *value)
{
	bool flips = state->phase <= HORUS_FLIP_BITS;
	uint32_t variant = state->step / SHAPES;
	uint64_t old, changed;

	*shape = shapes[flips ? 0 : state->step % SHAPES];
	if (shape->width > state->size - state->offset)
		return false;
	old = load(state->data + state->offset, shape->width, shape->big_endian);
	if (flips)
		*value = old ^ (state->phase == HORUS_FLIP_BYTES ? 0xff : 1 << state->step);
	else if (state->phase == HORUS_ADD)
		*value = variant % 2 ? old - (variant / 2 + 1) : old + (variant / 2 + 1);
	else if (variant < horus_boundary_count(shape->width))
		*value = horus_boundary(variant);
	else
		return false;
	changed = (old ^ *value) & ((1ull << 8 * shape->width) - 1);
	return changed >> 8 * (shape->width / 2);
}

void horus_deterministic_fill(struct horus_deterministic *state, HorusBatch *batch,
			      uint32_t batch_bytes, uint32_t count)
{
	uint32_t used = 0;

	batch->next = batch->count = 0;
	while (state->offset < state->size &&
	       horus_batch_has_room(batch, count, batch_bytes - used, state->size)) {
		struct shape shape;
		uint64_t value;

		if (!state->wanted[state->offset] || state->step >= steps(state)) {
			state->offset++;
			state->step = 0;
			continue;
		}
		if (plan(state, &shape, &value)) {
			memcpy(batch->data + used, state->data, state->size);
			store(batch->data + used + state->offset, value, shape.width,
			      shape.big_endian);
			used = horus_batch_add(batch, used, state->size);
		}
		state->step++;
	}
}
