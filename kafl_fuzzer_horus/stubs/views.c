/* SPDX-License-Identifier: MIT */
#include "views.h"

static const char *const reference_faults[] = {
	[HORUS_REF_OUTSIDE] = "points outside the stub",
	[HORUS_REF_BACKWARD] = "points at itself, or at what comes before it",
	[HORUS_REF_UNALIGNED] = "is not aligned",
};

/* The new view takes references of its own to all that `wanted` names. */
static PyObject *new_view(PyTypeObject *type, const struct view *wanted)
{
	struct view *view = PyObject_New(struct view, type);

	if (!view)
		return NULL;
	memcpy(&view->reading, &wanted->reading, sizeof(*view) - offsetof(struct view, reading));
	Py_INCREF(view->reading);
	Py_INCREF(view->shape);
	Py_XINCREF(view->holder);
	Py_XINCREF(view->place.field);
	return &view->ob_base;
}

static void destroy(PyObject *self)
{
	struct view *view = (struct view *)self;

	Py_DECREF(view->reading);
	Py_DECREF(view->shape);
	Py_XDECREF(view->holder);
	Py_XDECREF(view->place.field);
	PyObject_Free(self);
}

/* Moves `view` from a reference to what that points to. */
static bool follow(struct view *view, const uint8_t *memory)
{
	uint32_t stub_bytes = view->reading->size;
	enum horus_ref_fault fault;
	struct horus_ref ref;

	memcpy(&ref, memory + view->offset, sizeof(ref));
	fault = horus_check_ref(stub_bytes, view->offset, ref.offset, ref.length,
				view->shape->element->size);
	if (fault)
		return fail_at(horus_error, &view->place,
			       "%s: offset %u, length %u, in a stub of %u bytes",
			       reference_faults[fault], ref.offset, ref.length, stub_bytes);
	if (ref.length && view->depth++ == NESTING_MAX)
		return fail_at(horus_error, &view->place,
			       "is past the limit of %d nested references", NESTING_MAX);
	view->offset = ref.length ? ref.offset : 0;
	view->length = ref.length;
	return true;
}

/* The value of a field, or else of an element, that starts `offset` bytes into `holder`. */
static PyObject *part(struct view *holder, struct shape *shape, uint32_t offset, PyObject *field,
		      Py_ssize_t index)
{
	struct view view = {
		.reading = holder->reading,
		.shape = shape,
		.holder = holder,
		.place = {&holder->place, field, index},
		.offset = holder->offset + offset,
		.depth = holder->depth,
	};
	const uint8_t *memory = reading_memory(view.reading, &view.place);

	if (!memory)
		return NULL;
	if (shape->kind == SHAPE_NUMBER)
		return shape_get_number(shape, memory + view.offset);
	if (shape->kind == SHAPE_RECORD)
		return new_view(&record_type, &view);
	if (shape->kind == SHAPE_ARRAY)
		view.length = shape->size / shape->element->size;
	else if (!follow(&view, memory))
		return NULL;
	view.shape = shape->element;
	if (view.shape->kind == SHAPE_NUMBER)
		return reading_lend(view.reading, &view.place, view.offset, view.length,
				    view.shape);
	return new_view(&elements_type, &view);
}

PyObject *view_root(struct reading *reading, struct shape *record, PyObject *stub_name)
{
	struct horus_stub_header header;
	const struct view root = {
		.reading = reading,
		.shape = record,
		.place = {.field = stub_name},
		.offset = sizeof(header),
	};

	if (!reading_memory(reading, &root.place))
		return NULL;
	memcpy(&header, reading->start, sizeof(header));
	if (!check_room(stub_name, Py_MAX(header.used, sizeof(header) + record->size),
			reading->size))
		return NULL;
	if (!header.root_bytes)
		return PyErr_Format(horus_error, "nothing has been written to %U", stub_name);
	if (header.root_bytes != record->size)
		return fail_at(horus_error, &root.place,
			       "holds a record of %u bytes, but %U has %u: "
			       "was the guest built with this header?",
			       header.root_bytes, record->name, record->size);
	return new_view(&record_type, &root);
}

PyObject *view_field(PyObject *self, PyObject *name)
{
	struct view *record = (struct view *)self;
	uint32_t offset;
	struct shape *shape = shape_field(record->shape, name, &offset);
	PyObject *inherited;

	if (shape)
		return part(record, shape, offset, name, 0);
	if (PyErr_Occurred())
		return NULL;
	inherited = PyObject_GenericGetAttr(self, name);
	if (!inherited)
		PyErr_Format(PyExc_AttributeError, "%U has no field '%U'", record->shape->name,
			     name);
	return inherited;
}

static PyObject *field_names(PyObject *self, PyObject *Py_UNUSED(arguments))
{
	return PyDict_Keys(((struct view *)self)->shape->fields);
}

static PyObject *show_record(PyObject *self)
{
	const struct view *record = (struct view *)self;
	PyObject *place = describe_place(&record->place);
	PyObject *text =
		place ? PyUnicode_FromFormat("<%U at %U>", record->shape->name, place) : NULL;

	Py_XDECREF(place);
	return text;
}

PyTypeObject record_type = {
	.ob_base = {PyObject_HEAD_INIT(NULL)},
	.tp_name = "kafl_fuzzer_horus.stubs._views.Record",
	.tp_doc = "Its fields are its attributes.",
	.tp_basicsize = sizeof(struct view),
	.tp_dealloc = destroy,
	.tp_getattro = view_field,
	.tp_repr = show_record,
	.tp_methods = (PyMethodDef[]){{"__dir__", field_names, METH_NOARGS, NULL}, {0}},
};

static Py_ssize_t element_count(PyObject *self)
{
	return ((struct view *)self)->length;
}

PyObject *view_element(PyObject *self, Py_ssize_t index)
{
	struct view *elements = (struct view *)self;

	if ((size_t)index >= elements->length) {
		PyErr_SetString(PyExc_IndexError, "index out of range");
		return NULL;
	}
	return part(elements, elements->shape, index * elements->shape->size, NULL, index);
}

static PyObject *subscript(PyObject *self, PyObject *key)
{
	Py_ssize_t start, stop, step, count;
	PyObject *list;

	if (!PySlice_Check(key)) {
		start = PyNumber_AsSsize_t(key, PyExc_IndexError);
		return PyErr_Occurred() ? NULL : PySequence_GetItem(self, start);
	}
	if (PySlice_GetIndicesEx(key, element_count(self), &start, &stop, &step, &count))
		return NULL;
	list = PyList_New(count);
	for (Py_ssize_t i = 0; list && i < count; i++) {
		PyList_SET_ITEM(list, i, view_element(self, start + i * step));
		if (!PyList_GET_ITEM(list, i))
			Py_CLEAR(list);
	}
	return list;
}

static PyObject *raw_bytes(PyObject *self, void *Py_UNUSED(closure))
{
	const struct view *elements = (struct view *)self;

	return reading_lend(elements->reading, &elements->place, elements->offset,
			    elements->length * elements->shape->size, NULL);
}

/* NumPy converts the result to the dtype that it asked for. */
static PyObject *as_numpy(PyObject *self, PyObject *arguments, PyObject *keywords)
{
	static char *names[] = {"dtype", "copy", NULL};
	PyObject *dtype = shape_dtype(((struct view *)self)->shape), *wanted, *raw, *numpy, *array;
	int copy = false;

	if (!dtype ||
	    !PyArg_ParseTupleAndKeywords(arguments, keywords, "|Op", names, &wanted, &copy) ||
	    !(raw = raw_bytes(self, NULL)))
		return NULL;
	numpy = PyImport_ImportModule("numpy");
	array = numpy ? PyObject_CallMethod(numpy, "frombuffer", "OO", raw, dtype) : NULL;
	Py_XDECREF(numpy);
	Py_DECREF(raw);
	if (array && copy)
		Py_SETREF(array, PyObject_CallMethod(array, "copy", NULL));
	return array;
}

static PyObject *as_number(Py_ssize_t result)
{
	return result < 0 ? NULL : PyLong_FromSsize_t(result);
}

static PyObject *index_of(PyObject *self, PyObject *value)
{
	return as_number(PySequence_Index(self, value));
}

static PyObject *count_of(PyObject *self, PyObject *value)
{
	return as_number(PySequence_Count(self, value));
}

static PyMethodDef elements_methods[] = {
	{"__array__", (PyCFunction)(void (*)(void))as_numpy, METH_VARARGS | METH_KEYWORDS, NULL},
	{"index", index_of, METH_O, NULL},
	{"count", count_of, METH_O, NULL},
	{0},
};

PyTypeObject elements_type = {
	.ob_base = {PyObject_HEAD_INIT(NULL)},
	.tp_name = "kafl_fuzzer_horus.stubs._views.Elements",
	.tp_doc = "A sequence that NumPy reads in place, as a structured array.",
	.tp_basicsize = sizeof(struct view),
	.tp_flags = Py_TPFLAGS_SEQUENCE,
	.tp_dealloc = destroy,
	.tp_as_sequence = &(PySequenceMethods){.sq_length = element_count, .sq_item = view_element},
	.tp_as_mapping = &(PyMappingMethods){.mp_subscript = subscript},
	.tp_getset = (PyGetSetDef[]){{.name = "raw", .get = raw_bytes}, {0}},
	.tp_methods = elements_methods,
};
