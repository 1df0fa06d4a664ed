/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts registered guest RAM into the file horus_ram_N, for the worker. */
#ifndef HORUS_SHARED_RAM_H
#define HORUS_SHARED_RAM_H

#include <stdbool.h>
#include <sys/types.h>

#include "layout.h"

/* Why these regions are not enough to fuzz with, or NULL if they are. */
const char *horus_lacking_region(const HorusLayout *layout);

/* The others return false, with errno set, on failure. */

/* Empties the file and makes it reach to the end of the highest area. */
bool horus_size_ram_file(const HorusLayout *layout, int fd);

/* Maps `fd` from `offset` over `ram`. With `keep`, the bytes there stay. */
bool horus_back_with_file(void *ram, size_t length, int fd, off_t offset,
                          bool keep);

#endif
