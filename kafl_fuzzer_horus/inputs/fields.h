/* SPDX-License-Identifier: MIT */
/* Likely values of an integer field, for the mutators. */
#ifndef HORUS_FIELDS_H
#define HORUS_FIELDS_H

#include <stdbool.h>
#include <stdint.h>

/* Values at which limits tend to lie, numbered from 0 to the count for that width. */
uint32_t horus_boundary_count(uint32_t width);
uint64_t horus_boundary(uint32_t number);

/* A small number, a boundary, or one beside a power of two. */
uint64_t horus_likely_number(uint64_t *random, uint32_t width);

#endif
