/* SPDX-License-Identifier: MIT */
/* What a field holds and how large it is. layout.py makes these from a C header. */
#ifndef HORUS_SHAPE_H
#define HORUS_SHAPE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>

#include "horus_stub.h"

#define NESTING_MAX 64

enum shape_kind {
	SHAPE_NUMBER,
	SHAPE_ARRAY,
	SHAPE_REFERENCE,
	SHAPE_RECORD,
};

struct shape {
	PyObject ob_base;
	enum shape_kind kind;
	uint32_t size;
	char code[2]; /* of a number, as in the struct module */
	struct shape *element; /* of an array or a reference */
	PyObject *name;
	PyObject *fields; /* of a record: (offset, shape) by name */
	PyObject *dtype_spec; /* what numpy.dtype() takes, so that NumPy loads only if it is used */
	PyObject *dtype; /* NULL until it is */
	PyObject *written_dtype; /* the last equal one from a user, which is quick to know again */
};

extern PyTypeObject shape_type;

/* A record's field. NULL if there is none, and then perhaps with an exception. */
struct shape *shape_field(const struct shape *record, PyObject *name, uint32_t *offset);

/* A borrowed reference, or NULL with an exception. */
PyObject *shape_dtype(struct shape *shape);

PyObject *shape_get_number(const struct shape *number, const uint8_t *from);
/* False, with an exception, if `value` is not such a number. */
bool shape_set_number(const struct shape *number, uint8_t *to, PyObject *value);

#endif
