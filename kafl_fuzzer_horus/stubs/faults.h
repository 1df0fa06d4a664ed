/* SPDX-License-Identifier: MIT */
/* Errors that name their field, as in `stub 2.calls[3].name`. */
#ifndef HORUS_FAULTS_H
#define HORUS_FAULTS_H

#include "shape.h"

struct place {
	const struct place *holder; /* NULL for the stub, whose name is `field` */
	PyObject *field; /* NULL for an element */
	Py_ssize_t index;
};

extern PyObject *horus_error, *stale_view;

PyObject *describe_place(const struct place *place);

/* Raises the place and then the words, which are as for PyUnicode_FromFormat(). Returns NULL. */
PyObject *fail_at(PyObject *error, const struct place *place, const char *format, ...);

/* False, with an exception, if `needed` is more than `room`. */
bool check_room(PyObject *stub_name, uint64_t needed, uint64_t room);

#endif
