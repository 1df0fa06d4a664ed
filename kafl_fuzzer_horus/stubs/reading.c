/* SPDX-License-Identifier: MIT */
#include "reading.h"

#include <sys/mman.h>

#define PRUNE_AT_LEAST 64

/* What a lent memoryview is a view of. */
struct span {
	PyObject ob_base;
	PyObject *lease;
	uint8_t *start;
	Py_ssize_t count;
	Py_ssize_t item_size;
	char code[2];
};

static int export_span(PyObject *self, Py_buffer *buffer, int flags)
{
	struct span *span = (struct span *)self;

	if (PyBuffer_FillInfo(buffer, self, span->start, span->count * span->item_size, true,
			      flags))
		return -1;
	if (buffer->format && buffer->shape) {
		buffer->format = span->code;
		buffer->shape = &span->count;
		buffer->itemsize = span->item_size;
	}
	return 0;
}

static void destroy_span(PyObject *self)
{
	Py_DECREF(((struct span *)self)->lease);
	PyObject_Free(self);
}

PyTypeObject span_type = {
	.ob_base = {PyObject_HEAD_INIT(NULL)},
	.tp_name = "kafl_fuzzer_horus.stubs._views.Span",
	.tp_basicsize = sizeof(struct span),
	.tp_dealloc = destroy_span,
	.tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = export_span},
};

const uint8_t *reading_memory(const struct reading *reading, const struct place *place)
{
	if (!reading->start)
		fail_at(stale_view, place,
			"was read before the stub's last run or write: "
			"call read() again, or keep a copy");
	return reading->start;
}

/* Forgets the views that nobody else holds, so that a loop over a field takes no memory. */
static bool prune(struct reading *reading)
{
	PyObject **views = PySequence_Fast_ITEMS(reading->lent);
	Py_ssize_t count = PyList_GET_SIZE(reading->lent), kept = 0;

	for (Py_ssize_t i = 0; i < count; i++) {
		PyObject *view = views[i];

		if (Py_REFCNT(view) > 1) {
			views[i] = views[kept];
			views[kept++] = view;
		}
	}
	reading->prune_at = 2 * kept + PRUNE_AT_LEAST;
	return !PyList_SetSlice(reading->lent, kept, count, NULL);
}

PyObject *reading_lend(struct reading *reading, const struct place *place, uint32_t offset,
		       uint32_t count, const struct shape *number)
{
	struct span *span;
	PyObject *view;

	if (!reading_memory(reading, place) ||
	    (PyList_GET_SIZE(reading->lent) >= reading->prune_at && !prune(reading)) ||
	    !(span = PyObject_New(struct span, &span_type)))
		return NULL;
	span->lease = Py_NewRef(reading->lease);
	span->start = reading->start + offset;
	span->count = count;
	span->item_size = number ? number->size : 1;
	memcpy(span->code, number ? number->code : "B", sizeof(span->code));
	reading->extent = Py_MAX(reading->extent, offset + count * span->item_size);
	view = PyMemoryView_FromObject(&span->ob_base);
	Py_DECREF(span);
	if (view && PyList_Append(reading->lent, view))
		Py_CLEAR(view);
	return view;
}

/* Turns the mapping into private memory with the same first `kept` bytes. */
static bool detach(uint8_t *start, size_t size, size_t kept)
{
	uint8_t *copy =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return copy != MAP_FAILED && mremap(memcpy(copy, start, kept), size, size,
					    MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED;
}

static PyObject *end(PyObject *self, PyObject *Py_UNUSED(arguments))
{
	struct reading *reading = (struct reading *)self;
	uint8_t *start = reading->start;

	reading->start = NULL;
	if (!prune(reading))
		return NULL;
	for (Py_ssize_t i = 0; i < PyList_GET_SIZE(reading->lent); i++) {
		Py_XDECREF(PyObject_CallMethod(PyList_GET_ITEM(reading->lent, i), "release", NULL));
		PyErr_Clear();
	}
	/* Slices and NumPy's arrays cannot be revoked, so they get pages of their own. */
	if (!start || Py_REFCNT(reading->lease) == 1)
		Py_RETURN_FALSE;
	if (!detach(start, reading->size, reading->extent))
		return PyErr_Format(horus_error, "cannot copy a stub: %s", strerror(errno));
	Py_RETURN_TRUE;
}

static void destroy(PyObject *self)
{
	Py_XDECREF(((struct reading *)self)->lent);
	Py_XDECREF(((struct reading *)self)->lease);
	PyObject_Free(self);
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
	struct reading *reading;
	PyObject *mapping;

	if (!PyArg_ParseTuple(arguments, "O!", &PyMemoryView_Type, &mapping) ||
	    !(reading = (struct reading *)type->tp_alloc(type, 0)))
		return NULL;
	reading->start = PyMemoryView_GET_BUFFER(mapping)->buf;
	reading->size = PyMemoryView_GET_BUFFER(mapping)->len;
	reading->prune_at = PRUNE_AT_LEAST;
	if (!(reading->lease = PyTuple_Pack(1, mapping)) || !(reading->lent = PyList_New(0)))
		Py_CLEAR(reading);
	return (PyObject *)reading;
}

PyTypeObject reading_type = {
	.ob_base = {PyObject_HEAD_INIT(NULL)},
	.tp_name = "kafl_fuzzer_horus.stubs._views.Reading",
	.tp_basicsize = sizeof(struct reading),
	.tp_new = create,
	.tp_dealloc = destroy,
	.tp_methods = (PyMethodDef[]){{"end", end, METH_NOARGS, NULL}, {0}},
};
