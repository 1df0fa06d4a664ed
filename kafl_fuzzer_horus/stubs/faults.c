/* SPDX-License-Identifier: MIT */
#include "faults.h"

PyObject *horus_error, *stale_view;

PyObject *describe_place(const struct place *place)
{
	PyObject *holder, *text;

	if (!place->holder)
		return Py_NewRef(place->field);
	holder = describe_place(place->holder);
	if (!holder)
		return NULL;
	text = place->field ? PyUnicode_FromFormat("%U.%S", holder, place->field)
			    : PyUnicode_FromFormat("%U[%zd]", holder, place->index);
	Py_DECREF(holder);
	return text;
}

PyObject *fail_at(PyObject *error, const struct place *place, const char *format, ...)
{
	PyObject *subject = describe_place(place), *words;
	va_list arguments;

	va_start(arguments, format);
	words = subject ? PyUnicode_FromFormatV(format, arguments) : NULL;
	va_end(arguments);
	if (words)
		PyErr_Format(error, "%U %U", subject, words);
	Py_XDECREF(subject);
	Py_XDECREF(words);
	return NULL;
}

bool check_room(PyObject *stub_name, uint64_t needed, uint64_t room)
{
	if (needed > room)
		PyErr_Format(
			horus_error,
			"the data needs %llu bytes, but %U has %llu: make it larger in the guest",
			(unsigned long long)needed, stub_name, (unsigned long long)room);
	return needed <= room;
}
