/* SPDX-License-Identifier: MIT */
#ifndef HORUS_COPY_H
#define HORUS_COPY_H

#include "views.h"

/* A view as dicts, lists, bytes and numbers, which outlast the run. */
PyObject *copy_of(PyObject *value);

#endif
