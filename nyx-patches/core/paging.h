/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reaches guest memory by virtual address, in every x86 paging mode. */
#ifndef HORUS_PAGING_H
#define HORUS_PAGING_H

#include <stdbool.h>
#include <stddef.h>

#include "horus_abi.h"

/* All that the core knows of a VM. */
typedef struct HorusGuest {
    uint64_t cr0;
    uint64_t cr3;
    uint64_t cr4;
    uint64_t efer;
    /*
     * The bytes from `physical` to the end of its page, or NULL where no
     * memory is. `*is_ram` is false for ROM and for a device's memory.
     */
    const uint8_t *(*peek)(void *opaque, uint64_t physical, bool *is_ram);
    /* Called only for ranges inside one page that peek() found. */
    void (*poke)(void *opaque, uint64_t physical, const void *data,
                 size_t length);
    void *opaque;
} HorusGuest;

/* Ignores page protection. False if the address is not mapped. */
bool horus_translate(const HorusGuest *guest, uint64_t address,
                     uint64_t *physical);

/* These stop, and return false, at the first byte that is not there. */
bool horus_guest_read(const HorusGuest *guest, uint64_t address, void *data,
                      size_t length);
bool horus_guest_write(const HorusGuest *guest, uint64_t address,
                       const void *data, size_t length);

/* Reads up to a NUL, a hole or `size` - 1 bytes. Always terminates `text`. */
size_t horus_guest_string(const HorusGuest *guest, uint64_t address, char *text,
                          size_t size);

#endif
