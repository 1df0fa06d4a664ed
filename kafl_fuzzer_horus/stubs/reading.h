/* SPDX-License-Identifier: MIT */
/* A stub's memory for as long as it holds one run's data, and the buffers lent from it. */
#ifndef HORUS_READING_H
#define HORUS_READING_H

#include "faults.h"

struct reading {
	PyObject ob_base;
	uint8_t *start; /* NULL once it has ended */
	uint32_t size;
	uint32_t extent; /* of the buffers lent */
	PyObject *lease; /* keeps the memory mapped; each buffer that is still in use holds it */
	PyObject *lent; /* a list of their memoryviews */
	Py_ssize_t prune_at;
};

extern PyTypeObject reading_type, span_type;

/* NULL, with an exception, once the reading has ended. */
const uint8_t *reading_memory(const struct reading *reading, const struct place *place);

/* A read-only memoryview of `count` numbers, or of bytes if `number` is NULL. */
PyObject *reading_lend(struct reading *reading, const struct place *place, uint32_t offset,
		       uint32_t count, const struct shape *number);

#endif
