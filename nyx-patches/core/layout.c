/* SPDX-License-Identifier: GPL-2.0-or-later OR MIT */
#include "layout.h"

#include <errno.h>
#include <stddef.h>
#include <sys/mman.h>

uint8_t *horus_map_areas(int fd, const ContiguousArea *areas, uint32_t count)
{
    size_t length = 0, done = 0;
    uint8_t *view;

    for (uint32_t i = 0; i < count; i++) {
        length += areas[i].length;
    }
    view = mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (view == MAP_FAILED) {
        return NULL;
    }
    for (uint32_t i = 0; i < count; done += areas[i++].length) {
        if (mmap(view + done, areas[i].length, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_FIXED, fd, areas[i].physical) == MAP_FAILED) {
            int cause = errno;

            munmap(view, length);
            errno = cause;
            return NULL;
        }
    }
    return view;
}
