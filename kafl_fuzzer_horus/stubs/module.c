/* SPDX-License-Identifier: MIT */
/* The extension module. _views.pyi says what it offers. */
#include "copy.h"
#include "writer.h"

static PyObject *read_root(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct reading *reading;
	struct shape *record;
	PyObject *name;

	if (!PyArg_ParseTuple(arguments, "O!O!U", &reading_type, &reading, &shape_type, &record,
			      &name))
		return NULL;
	return view_root(reading, record, name);
}

static PyObject *write_root(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	PyObject *mapping, *touched, *name, *value;
	struct shape *record;
	const Py_buffer *stub;

	if (!PyArg_ParseTuple(arguments, "O!O!O!UO", &PyMemoryView_Type, &mapping,
			      &PyMemoryView_Type, &touched, &shape_type, &record, &name, &value))
		return NULL;
	stub = PyMemoryView_GET_BUFFER(mapping);
	if (!write_stub((struct horus_stub){stub->buf, stub->len},
			PyMemoryView_GET_BUFFER(touched)->buf, record, name, value))
		return NULL;
	Py_RETURN_NONE;
}

static PyObject *copy(PyObject *Py_UNUSED(module), PyObject *value)
{
	return copy_of(value);
}

static PyMethodDef functions[] = {
	{"read_root", read_root, METH_VARARGS, NULL},
	{"write_root", write_root, METH_VARARGS, NULL},
	{"copy_of", copy, METH_O,
	 "A view as dicts, lists, bytes and numbers, which outlast the run."},
	{0},
};

static bool fill(PyObject *module)
{
	PyTypeObject *types[] = {&shape_type, &reading_type, &span_type, &record_type,
				 &elements_type};
	PyObject *errors = PyImport_ImportModule("kafl_fuzzer_horus.errors");

	horus_error = errors ? PyObject_GetAttrString(errors, "HorusError") : NULL;
	stale_view = horus_error ? PyObject_GetAttrString(errors, "StaleView") : NULL;
	Py_XDECREF(errors);
	for (size_t i = 0; i < Py_ARRAY_LENGTH(types); i++) {
		if (!stale_view || PyModule_AddType(module, types[i]))
			return false;
	}
	return !PyModule_AddIntMacro(module, NESTING_MAX) &&
	       !PyModule_AddIntMacro(module, SHAPE_NUMBER) &&
	       !PyModule_AddIntMacro(module, SHAPE_ARRAY) &&
	       !PyModule_AddIntMacro(module, SHAPE_REFERENCE) &&
	       !PyModule_AddIntMacro(module, SHAPE_RECORD);
}

PyMODINIT_FUNC PyInit__views(void)
{
	static PyModuleDef definition = {
		PyModuleDef_HEAD_INIT,
		.m_name = "kafl_fuzzer_horus.stubs._views",
		.m_size = -1,
		.m_methods = functions,
	};
	PyObject *module = PyModule_Create(&definition);

	if (module && !fill(module))
		Py_CLEAR(module);
	return module;
}
