/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef NYX_OPERANDS_H
#define NYX_OPERANDS_H

#include "hw/registerfields.h"

/* What the translator knows of an integer comparison, in one argument. */
FIELD(NYX_SHAPE, KIND, 0, 8)
FIELD(NYX_SHAPE, WIDTH, 8, 8)
FIELD(NYX_SHAPE, FLAGS, 16, 16)

#endif
