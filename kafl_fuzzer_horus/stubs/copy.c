/* SPDX-License-Identifier: MIT */
#include "copy.h"

static PyObject *copy_part(PyObject *part, const struct view *holder, Py_ssize_t *room);

static bool is_view(PyObject *value)
{
	return Py_IS_TYPE(value, &record_type) || Py_IS_TYPE(value, &elements_type);
}

static PyObject *copy_record(struct view *record, Py_ssize_t *room)
{
	PyObject *copy = PyDict_New(), *name;

	for (Py_ssize_t at = 0; copy && PyDict_Next(record->shape->fields, &at, &name, NULL);) {
		PyObject *field = copy_part(view_field(&record->ob_base, name), record, room);

		if (!field || PyDict_SetItem(copy, name, field))
			Py_CLEAR(copy);
		Py_XDECREF(field);
	}
	return copy;
}

static PyObject *copy_elements(struct view *elements, Py_ssize_t *room)
{
	PyObject *copy = PyList_New(elements->length);

	for (uint32_t i = 0; copy && i < elements->length; i++) {
		PyList_SET_ITEM(copy, i,
				copy_part(view_element(&elements->ob_base, i), elements, room));
		if (!PyList_GET_ITEM(copy, i))
			Py_CLEAR(copy);
	}
	return copy;
}

static PyObject *copy_value(PyObject *value, Py_ssize_t *room)
{
	if (Py_IS_TYPE(value, &record_type))
		return copy_record((struct view *)value, room);
	if (Py_IS_TYPE(value, &elements_type))
		return copy_elements((struct view *)value, room);
	if (!PyMemoryView_Check(value))
		return Py_NewRef(value);
	/* Fails for one that has been released, whose format is gone too. */
	if (PyObject_Length(value) < 0)
		return NULL;
	if (strcmp(PyMemoryView_GET_BUFFER(value)->format, "B"))
		return PyObject_CallMethod(value, "tolist", NULL);
	return PyBytes_FromObject(value);
}

/* The least that it takes of the stub, apart from what its own parts take. */
static Py_ssize_t own_bytes(PyObject *part)
{
	if (PyMemoryView_Check(part))
		return Py_MAX(PyMemoryView_GET_BUFFER(part)->len, 1);
	if (Py_IS_TYPE(part, &elements_type))
		return !((struct view *)part)->length;
	return !is_view(part);
}

/*
 * Takes over the reference to `part`, which may be NULL. References can share what they point to,
 * which would double the copy at each level, so a copy gets no more room than the stub has.
 */
static PyObject *copy_part(PyObject *part, const struct view *holder, Py_ssize_t *room)
{
	PyObject *copy;

	if (!part)
		return NULL;
	*room -= own_bytes(part);
	if (*room < 0)
		copy = fail_at(horus_error, &holder->place,
			       "refers to data that other fields share");
	else
		copy = copy_value(part, room);
	Py_DECREF(part);
	return copy;
}

PyObject *copy_of(PyObject *value)
{
	Py_ssize_t room = is_view(value) ? ((struct view *)value)->reading->size : 0;

	return copy_value(value, &room);
}
