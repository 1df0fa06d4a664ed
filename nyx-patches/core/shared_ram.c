/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shared_ram.h"

#include <sys/mman.h>
#include <unistd.h>

#include "registration.h"

#define LACKS(what)                                                            \
    "the guest registered no " what " with Horus: register one, or drop "      \
    "--horus"

const char *horus_lacking_region(const HorusLayout *layout)
{
    if (!layout->chunk_count) {
        return "the guest registered nothing with Horus: drop --horus, or add "
               "the agent with `kafl install-agent`";
    }
    if (!horus_first_chunk(layout, HORUS_REGION_COMPARISONS)) {
        return LACKS("comparison buffer");
    }
    if (!horus_first_chunk(layout, HORUS_REGION_PAYLOAD)) {
        return LACKS("payload region");
    }
    return NULL;
}

bool horus_size_ram_file(const HorusLayout *layout, int fd)
{
    uint64_t size = 0;

    for (uint32_t i = 0; i < layout->area_count; i++) {
        uint64_t end = layout->areas[i].physical + layout->areas[i].length;

        size = end > size ? end : size;
    }
    return !ftruncate(fd, 0) && !ftruncate(fd, size);
}

bool horus_back_with_file(void *ram, size_t length, int fd, off_t offset,
                          bool keep)
{
    return (!keep || pwrite(fd, ram, length, offset) == (ssize_t)length) &&
           mmap(ram, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
                offset) != MAP_FAILED;
}
