/* SPDX-License-Identifier: MIT */
/* Lays Python's values out in a stub. */
#ifndef HORUS_WRITER_H
#define HORUS_WRITER_H

#include "faults.h"

/*
 * `*touched` is raised to the number of the stub's first bytes that may have changed. After a
 * failure, which leaves an exception, the stub reads as one that nobody has written.
 */
bool write_stub(struct horus_stub stub, uint32_t *touched, struct shape *record, PyObject *name,
		PyObject *value);

#endif
