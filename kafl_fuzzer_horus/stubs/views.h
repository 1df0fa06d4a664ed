/* SPDX-License-Identifier: MIT */
/* Typed views of what a guest wrote. Nothing is copied, and nothing is trusted. */
#ifndef HORUS_VIEWS_H
#define HORUS_VIEWS_H

#include "reading.h"

/* A record, or an array of anything but numbers. It lies within the stub. */
struct view {
	PyObject ob_base;
	struct reading *reading;
	struct shape *shape; /* the record's, or each element's */
	struct view *holder; /* kept for the sake of `place` */
	struct place place;
	uint32_t offset;
	uint32_t length;
	uint32_t depth; /* in references */
};

extern PyTypeObject record_type, elements_type;

PyObject *view_root(struct reading *reading, struct shape *record, PyObject *stub_name);
PyObject *view_field(PyObject *record, PyObject *name);
PyObject *view_element(PyObject *elements, Py_ssize_t index);

#endif
