/* SPDX-License-Identifier: MIT */
#include "writer.h"

/* Once the stub is full it only counts, so that `header.used` is the size needed. */
struct writer {
	uint8_t *start;
	uint32_t size;
	struct horus_stub_header header;
	unsigned int depth;
};

static bool put(struct writer *writer, struct shape *shape, PyObject *value, uint64_t offset,
		const struct place *place);

static void store(struct writer *writer, uint64_t offset, const void *data, size_t bytes)
{
	if (offset + bytes <= writer->size)
		memmove(writer->start + offset, data, bytes);
}

/* Zeroes the room but for its first `filled` bytes. */
static uint64_t take(struct writer *writer, uint64_t bytes, uint64_t filled)
{
	uint64_t offset = horus_stub_take(&writer->header, bytes);

	if (writer->header.used <= writer->size)
		memset(writer->start + offset + filled, 0, writer->header.used - offset - filled);
	return offset;
}

static bool put_number(struct writer *writer, struct shape *number, PyObject *value,
		       uint64_t offset)
{
	uint8_t bytes[sizeof(uint64_t)];

	if (!shape_set_number(number, bytes, value))
		return false;
	store(writer, offset, bytes, number->size);
	return true;
}

static PyObject *as_dict(const struct shape *record, PyObject *value)
{
	if (PyDict_Check(value))
		return Py_NewRef(value);
	if (PyObject_HasAttrString(value, "keys"))
		return PyObject_CallOneArg((PyObject *)&PyDict_Type, value);
	return PyErr_Format(PyExc_TypeError, "%U takes a dict, not a %s", record->name,
			    Py_TYPE(value)->tp_name);
}

static bool put_record(struct writer *writer, struct shape *record, PyObject *value,
		       uint64_t offset, const struct place *place)
{
	PyObject *fields = as_dict(record, value), *name, *member;
	bool sound = fields;

	for (Py_ssize_t at = 0; sound && PyDict_Next(fields, &at, &name, &member);) {
		struct shape *shape;
		uint32_t start;

		/* A value's own methods could take it out of the dict. */
		Py_INCREF(name);
		Py_INCREF(member);
		shape = shape_field(record, name, &start);
		if (!shape)
			PyErr_Format(PyExc_TypeError, "%U has no field %R", record->name, name);
		sound = shape &&
			put(writer, shape, member, offset + start, &(struct place){place, name, 0});
		Py_DECREF(name);
		Py_DECREF(member);
	}
	Py_XDECREF(fields);
	return sound;
}

/* Moves `*offset` from the field to the room for its elements. */
static bool make_room(struct writer *writer, const struct shape *shape, uint64_t length,
		      bool is_packed, uint64_t *offset)
{
	uint64_t bytes = length * shape->element->size, start;

	if (shape->kind == SHAPE_ARRAY && bytes > shape->size)
		return PyErr_Format(PyExc_TypeError, "it has room for %u elements, not %llu",
				    shape->size / shape->element->size, (unsigned long long)length);
	if (shape->kind == SHAPE_ARRAY || !length)
		return true;
	if (writer->depth == NESTING_MAX)
		return PyErr_Format(PyExc_TypeError, "it is past the limit of %d nested references",
				    NESTING_MAX);
	start = take(writer, bytes, is_packed ? bytes : 0);
	store(writer, *offset, &(struct horus_ref){start, length}, sizeof(struct horus_ref));
	*offset = start;
	return true;
}

/* 1 if a NumPy array's elements have this shape, 0 if they need converting, -1 on failure. */
static int has_dtype(struct shape *element, PyObject *dtype)
{
	PyObject *wanted, *names;
	int same;

	if (dtype == element->written_dtype)
		return 1;
	wanted = shape_dtype(element);
	same = wanted ? PyObject_RichCompareBool(dtype, wanted, Py_EQ) : -1;
	if (same > 0)
		Py_XSETREF(element->written_dtype, Py_NewRef(dtype));
	if (same)
		return same;
	names = PyObject_GetAttrString(dtype, "names");
	if (names && names != Py_None)
		PyErr_Format(PyExc_TypeError, "its elements have the dtype %S", wanted);
	Py_XDECREF(names);
	return PyErr_Occurred() ? -1 : 0;
}

/* 1 if `buffer` now holds the elements as a stub has them, 0 if there is none, -1 on failure. */
static int get_packed(struct shape *element, PyObject *value, Py_buffer *buffer)
{
	static PyObject *dtype_name;
	bool is_bytes = PyBytes_Check(value) || PyByteArray_Check(value), is_numpy = false;
	int same;

	if (is_bytes && (element->size != 1 || element->kind != SHAPE_NUMBER)) {
		PyErr_SetString(PyExc_TypeError, "it takes numbers or records, not bytes");
		return -1;
	}
	if (!PyObject_CheckBuffer(value) || element->code[0] == '?')
		return 0;
	if (!is_bytes && !PyMemoryView_Check(value)) {
		PyObject *dtype;

		if (!dtype_name && !(dtype_name = PyUnicode_InternFromString("dtype")))
			return -1;
		dtype = PyObject_GetAttr(value, dtype_name);
		PyErr_Clear();
		is_numpy = dtype;
		same = dtype ? has_dtype(element, dtype) : 1;
		Py_XDECREF(dtype);
		if (same <= 0)
			return same;
	}
	/* NumPy is slow to spell out a format. */
	if (PyObject_GetBuffer(value, buffer, is_numpy ? PyBUF_STRIDED_RO : PyBUF_RECORDS_RO))
		return -1;
	if (buffer->ndim == 1 && (is_bytes || is_numpy || !strcmp(buffer->format, element->code)))
		return 1;
	PyBuffer_Release(buffer);
	return 0;
}

static bool put_packed(struct writer *writer, struct shape *shape, Py_buffer *buffer,
		       uint64_t offset)
{
	bool sound = make_room(writer, shape, buffer->shape[0], true, &offset);

	if (sound && offset + buffer->len <= writer->size)
		sound = !PyBuffer_ToContiguous(writer->start + offset, buffer, buffer->len, 'C');
	PyBuffer_Release(buffer);
	return sound;
}

/* An array's own list holds plain numbers, which are quicker to make than NumPy's. */
static PyObject *as_tuple(PyObject *value)
{
	bool is_array = PyObject_CheckBuffer(value) && PyObject_HasAttrString(value, "tolist");
	PyObject *items = is_array ? PyObject_CallMethod(value, "tolist", NULL) : Py_NewRef(value);

	if (items)
		Py_SETREF(items, PySequence_Tuple(items));
	return items;
}

static bool put_elements(struct writer *writer, struct shape *shape, PyObject *value,
			 uint64_t offset, const struct place *place)
{
	struct shape *element = shape->element;
	Py_buffer buffer;
	int packed = get_packed(element, value, &buffer);
	PyObject *items;
	bool sound;

	if (packed)
		return packed > 0 && put_packed(writer, shape, &buffer, offset);
	if (PyUnicode_Check(value))
		return PyErr_Format(PyExc_TypeError, "it takes no str: encode it first");
	items = as_tuple(value);
	sound = items && make_room(writer, shape, PyTuple_GET_SIZE(items), false, &offset);
	writer->depth += shape->kind == SHAPE_REFERENCE;
	for (Py_ssize_t i = 0; sound && i < PyTuple_GET_SIZE(items); i++)
		sound = put(writer, element, PyTuple_GET_ITEM(items, i), offset + i * element->size,
			    &(struct place){place, NULL, i});
	writer->depth -= shape->kind == SHAPE_REFERENCE;
	Py_XDECREF(items);
	return sound;
}

static void blame(const struct place *place)
{
	PyObject *type, *cause, *traceback;

	if (!PyErr_ExceptionMatches(PyExc_TypeError) && !PyErr_ExceptionMatches(PyExc_ValueError) &&
	    !PyErr_ExceptionMatches(PyExc_OverflowError))
		return;
	PyErr_Fetch(&type, &cause, &traceback);
	PyErr_NormalizeException(&type, &cause, &traceback);
	fail_at(horus_error, place, "cannot hold this value: %S", cause);
	Py_DECREF(type);
	Py_DECREF(cause);
	Py_XDECREF(traceback);
}

static bool put(struct writer *writer, struct shape *shape, PyObject *value, uint64_t offset,
		const struct place *place)
{
	bool sound;

	if (shape->kind == SHAPE_NUMBER)
		sound = put_number(writer, shape, value, offset);
	else if (shape->kind == SHAPE_RECORD)
		sound = !PyErr_CheckSignals() && put_record(writer, shape, value, offset, place);
	else
		sound = put_elements(writer, shape, value, offset, place);
	if (!sound)
		blame(place);
	return sound;
}

bool write_stub(struct horus_stub stub, uint32_t *touched, struct shape *record, PyObject *name,
		PyObject *value)
{
	struct writer writer = {
		.start = (uint8_t *)stub.header,
		.size = stub.bytes,
		.header.used = sizeof(*stub.header),
	};
	bool sound = put(&writer, record, value, take(&writer, record->size, 0),
			 &(struct place){.field = name}) &&
		     check_room(name, writer.header.used, stub.bytes);

	writer.header.root_bytes = sound ? record->size : 0;
	*stub.header = writer.header;
	*touched = Py_MAX(*touched, Py_MIN(writer.header.used, stub.bytes));
	return sound;
}
