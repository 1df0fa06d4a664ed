/* SPDX-License-Identifier: MIT */
/* Integers of 1 to 8 bytes inside an input, for the mutators. */
#ifndef HORUS_FIELDS_H
#define HORUS_FIELDS_H

#include <stdbool.h>
#include <stdint.h>

uint64_t horus_field_get(const uint8_t *field, uint32_t width, bool big_endian);
void horus_field_set(uint8_t *field, uint32_t width, bool big_endian, uint64_t value);

/* Values at which limits tend to lie, numbered from 0 to the count for that width. */
uint32_t horus_boundary_count(uint32_t width);
uint64_t horus_boundary(uint32_t number);

#endif
