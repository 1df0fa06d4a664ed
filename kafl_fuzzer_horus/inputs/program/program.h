/* SPDX-License-Identifier: MIT */
/* Mutates inputs that are programs, step by step and field by field. */
#ifndef HORUS_NATIVE_PROGRAM_H
#define HORUS_NATIVE_PROGRAM_H

#include "havoc.h"
#include "horus_program.h"

/* The guest's declarations, which may hold anything. There is at least one. */
struct horus_types {
	const struct horus_operation_type *types;
	uint32_t count;
};

/* Replaces the batch with up to `count` mutants. Steps of `partner` are spliced in. */
void horus_program_fill(struct horus_havoc *havoc, HorusBatch *batch, struct horus_types types,
			struct horus_bytes input, struct horus_bytes partner, uint32_t count);

/* Replaces the batch with the program and one more step, of each type in turn, `count` times. */
void horus_program_extend(struct horus_havoc *havoc, HorusBatch *batch, struct horus_types types,
			  struct horus_bytes input, uint32_t count);

/* Writes the program without one step to `out`, up to `room` bytes, and returns its size. */
uint32_t horus_program_without(struct horus_types types, struct horus_bytes input, uint32_t place,
			       uint8_t *out, uint32_t room);

/* The same, with up to `times` more copies of that step. */
uint32_t horus_program_repeat(struct horus_types types, struct horus_bytes input, uint32_t place,
			      uint32_t times, uint8_t *out, uint32_t room);

#endif
