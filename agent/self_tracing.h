/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* For a VM that cannot trace: coverage and comparisons from the compiler's hooks. */
#ifndef HORUS_SELF_TRACING_H
#define HORUS_SELF_TRACING_H

#include "horus_abi.h"

/* The page-aligned coverage map, or NULL if it has no room for `size`, a power of two. */
void *horus_trace_edges(uint32_t size);
void horus_trace_comparisons(void *buffer, uint32_t size);
void horus_trace_new_run(void);

#endif
