/* SPDX-License-Identifier: MIT */
#include "shape.h"

#include <structmember.h>

#include "bits.h"

static bool is_signed(const struct shape *number)
{
	return number->code[0] >= 'a';
}

PyObject *shape_get_number(const struct shape *number, const uint8_t *from)
{
	uint64_t bits = 0;

	memcpy(&bits, from, number->size);
	switch (number->code[0]) {
	case 'f':
		return PyFloat_FromDouble(PyFloat_Unpack4((const char *)from, true));
	case 'd':
		return PyFloat_FromDouble(PyFloat_Unpack8((const char *)from, true));
	case '?':
		return PyBool_FromLong(bits);
	}
	if (is_signed(number))
		return PyLong_FromLongLong(sign_extend(bits, number->size));
	return PyLong_FromUnsignedLongLong(bits);
}

static bool set_integer(const struct shape *number, uint8_t *to, PyObject *value)
{
	PyObject *integer = PyNumber_Index(value);
	uint64_t most = low_bytes(UINT64_MAX, number->size), bits;
	uint64_t bias = is_signed(number) ? most / 2 + 1 : 0;

	if (!integer)
		return false;
	bits = bias ? (uint64_t)PyLong_AsLongLong(integer) : PyLong_AsUnsignedLongLong(integer);
	Py_DECREF(integer);
	if (bits + bias > most || (bits == UINT64_MAX && PyErr_Occurred())) {
		PyErr_Format(PyExc_OverflowError, "it takes %lld to %llu", (long long)-bias,
			     (unsigned long long)(most - bias));
		return false;
	}
	memcpy(to, &bits, number->size);
	return true;
}

bool shape_set_number(const struct shape *number, uint8_t *to, PyObject *value)
{
	double real;
	int truth;

	switch (number->code[0]) {
	case '?':
		truth = PyObject_IsTrue(value);
		*to = truth > 0;
		return truth >= 0;
	case 'f':
	case 'd':
		real = PyFloat_AsDouble(value);
		return !(real == -1 && PyErr_Occurred()) &&
		       !(number->size == 4 ? PyFloat_Pack4 : PyFloat_Pack8)(real, (char *)to, true);
	default:
		return set_integer(number, to, value);
	}
}

struct shape *shape_field(const struct shape *record, PyObject *name, uint32_t *offset)
{
	PyObject *field = PyDict_GetItemWithError(record->fields, name);

	if (!field)
		return NULL;
	*offset = PyLong_AsUnsignedLong(PyTuple_GET_ITEM(field, 0));
	return (struct shape *)PyTuple_GET_ITEM(field, 1);
}

PyObject *shape_dtype(struct shape *shape)
{
	PyObject *numpy = shape->dtype ? NULL : PyImport_ImportModule("numpy");

	if (numpy) {
		shape->dtype = PyObject_CallMethod(numpy, "dtype", "(O)", shape->dtype_spec);
		Py_DECREF(numpy);
	}
	return shape->dtype;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
	PyObject *name, *dtype_spec, *element = NULL, *fields;
	unsigned int kind, size;
	struct shape *shape;

	if (!PyArg_ParseTuple(arguments, "IUIO|O!", &kind, &name, &size, &dtype_spec, &shape_type,
			      &element) ||
	    !(fields = PyDict_New()))
		return NULL;
	shape = (struct shape *)type->tp_alloc(type, 0);
	if (!shape) {
		Py_DECREF(fields);
		return NULL;
	}
	shape->kind = kind;
	shape->size = size;
	shape->code[0] = kind == SHAPE_NUMBER ? PyUnicode_READ_CHAR(name, 0) : 0;
	shape->element = (struct shape *)Py_XNewRef(element);
	shape->name = Py_NewRef(name);
	shape->fields = fields;
	shape->dtype_spec = Py_NewRef(dtype_spec);
	return &shape->ob_base;
}

/* A record may refer to itself. Every such cycle passes through a dict, which can break it. */
static int traverse(PyObject *self, visitproc visit, void *arg)
{
	Py_VISIT(((struct shape *)self)->element);
	Py_VISIT(((struct shape *)self)->fields);
	return 0;
}

static void destroy(PyObject *self)
{
	struct shape *shape = (struct shape *)self;

	PyObject_GC_UnTrack(self);
	Py_XDECREF(shape->element);
	Py_DECREF(shape->name);
	Py_DECREF(shape->fields);
	Py_DECREF(shape->dtype_spec);
	Py_XDECREF(shape->dtype);
	Py_XDECREF(shape->written_dtype);
	Py_TYPE(self)->tp_free(self);
}

static PyMemberDef members[] = {
	{"size", T_UINT, offsetof(struct shape, size), READONLY, NULL},
	{"fields", T_OBJECT, offsetof(struct shape, fields), READONLY, NULL},
	{"dtype_spec", T_OBJECT, offsetof(struct shape, dtype_spec), READONLY, NULL},
	{0},
};

PyTypeObject shape_type = {
	.ob_base = {PyObject_HEAD_INIT(NULL)},
	.tp_name = "kafl_fuzzer_horus.stubs._views.Shape",
	.tp_basicsize = sizeof(struct shape),
	.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
	.tp_new = create,
	.tp_traverse = traverse,
	.tp_dealloc = destroy,
	.tp_members = members,
};
