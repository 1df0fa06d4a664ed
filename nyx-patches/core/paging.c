/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "paging.h"

#include <string.h>

#define CR0_PAGING (1ull << 31)
#define CR4_PSE (1ull << 4)
#define CR4_PAE (1ull << 5)
#define CR4_LA57 (1ull << 12)
#define EFER_LONG_MODE (1ull << 10)
#define ENTRY_PRESENT (1ull << 0)
#define ENTRY_LARGE (1ull << 7)
#define ENTRY_FRAME 0x000ffffffffff000ull
#define PAGE_BITS 12

typedef struct PagingMode {
    uint64_t root;
    unsigned levels;
    unsigned index_bits;
    unsigned entry_size;
    unsigned largest_level; /* the highest level whose entry can be a page */
} PagingMode;

static PagingMode paging_mode(const HorusGuest *guest)
{
    if (guest->efer & EFER_LONG_MODE) {
        unsigned levels = guest->cr4 & CR4_LA57 ? 5 : 4;

        return (PagingMode){guest->cr3 & ENTRY_FRAME, levels, 9, 8, 3};
    }
    if (guest->cr4 & CR4_PAE) {
        return (PagingMode){guest->cr3 & 0xffffffe0, 3, 9, 8, 2};
    }
    return (PagingMode){guest->cr3 & 0xfffff000, 2, 10, 4,
                        guest->cr4 & CR4_PSE ? 2 : 1};
}

static bool is_addressable(const HorusGuest *guest, uint64_t address)
{
    unsigned unused_bits = guest->cr4 & CR4_LA57 ? 7 : 16;

    if (!(guest->efer & EFER_LONG_MODE)) {
        return address <= UINT32_MAX;
    }
    return (int64_t)(address << unused_bits) >> unused_bits == (int64_t)address;
}

bool horus_translate(const HorusGuest *guest, uint64_t address,
                     uint64_t *physical)
{
    PagingMode mode = paging_mode(guest);
    uint64_t table = mode.root;

    if (!is_addressable(guest, address)) {
        return false;
    }
    if (!(guest->cr0 & CR0_PAGING)) {
        *physical = address;
        return true;
    }
    for (unsigned level = mode.levels;; level--) {
        unsigned shift = PAGE_BITS + (level - 1) * mode.index_bits;
        uint64_t index = (address >> shift) & ((1u << mode.index_bits) - 1);
        uint64_t offset_mask = (1ull << shift) - 1;
        uint64_t entry = 0;
        bool is_ram;
        const uint8_t *slot = guest->peek(
            guest->opaque, table + index * mode.entry_size, &is_ram);

        if (slot) {
            memcpy(&entry, slot, mode.entry_size);
        }
        if (!(entry & ENTRY_PRESENT)) {
            return false;
        }
        table = entry & ENTRY_FRAME;
        if (level == 1 ||
            (level <= mode.largest_level && entry & ENTRY_LARGE)) {
            *physical = (table & ~offset_mask) | (address & offset_mask);
            if (level == 2 && mode.entry_size == 4) {
                /* PSE-36 keeps bits 32-39 of the frame in bits 13-20. */
                *physical |= (entry >> 13 & 0xff) << 32;
            }
            return true;
        }
    }
}

/* Finds the start of a range, and cuts `*length` at the end of its page. */
static const uint8_t *first_piece(const HorusGuest *guest, uint64_t address,
                                  size_t *length, uint64_t *physical)
{
    size_t rest_of_page = HORUS_PAGE_SIZE - address % HORUS_PAGE_SIZE;
    bool is_ram;

    if (*length > rest_of_page) {
        *length = rest_of_page;
    }
    if (!horus_translate(guest, address, physical)) {
        return NULL;
    }
    return guest->peek(guest->opaque, *physical, &is_ram);
}

bool horus_guest_read(const HorusGuest *guest, uint64_t address, void *data,
                      size_t length)
{
    for (size_t done = 0, step; done < length; done += step) {
        uint64_t physical;
        const uint8_t *piece;

        step = length - done;
        piece = first_piece(guest, address + done, &step, &physical);
        if (!piece) {
            return false;
        }
        memcpy((uint8_t *)data + done, piece, step);
    }
    return true;
}

bool horus_guest_write(const HorusGuest *guest, uint64_t address,
                       const void *data, size_t length)
{
    for (size_t done = 0, step; done < length; done += step) {
        uint64_t physical;

        step = length - done;
        if (!first_piece(guest, address + done, &step, &physical)) {
            return false;
        }
        guest->poke(guest->opaque, physical, (const uint8_t *)data + done,
                    step);
    }
    return true;
}

size_t horus_guest_string(const HorusGuest *guest, uint64_t address, char *text,
                          size_t size)
{
    memset(text, 0, size);
    horus_guest_read(guest, address, text, size - 1);
    return strlen(text);
}
