/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "registration.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct horus_region_request Region;

static bool __attribute__((format(printf, 3, 4)))
refuse(HorusRefusal *refusal, enum horus_status status, const char *format, ...)
{
    size_t subject = strlen(refusal->message);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(refusal->message + subject, sizeof(refusal->message) - subject,
              format, arguments);
    va_end(arguments);
    refusal->status = status;
    return false;
}

static const char *kind_name(uint32_t kind)
{
    switch (kind) {
    case HORUS_REGION_PAYLOAD:
        return "payload";
    case HORUS_REGION_COMPARISONS:
        return "comparison buffer";
    case HORUS_REGION_STUB:
        return "stub";
    default:
        return NULL;
    }
}

const VirtualChunk *horus_find_chunk(const HorusLayout *layout, uint32_t kind,
                                     uint32_t id)
{
    for (uint32_t i = 0; i < layout->chunk_count; i++) {
        const VirtualChunk *chunk = &layout->chunks[i];

        if (chunk->region.kind == kind && chunk->region.id == id) {
            return chunk;
        }
    }
    return NULL;
}

const VirtualChunk *horus_first_chunk(const HorusLayout *layout, uint32_t kind)
{
    const VirtualChunk *first = NULL;

    for (uint32_t i = 0; i < layout->chunk_count; i++) {
        const VirtualChunk *chunk = &layout->chunks[i];

        if (chunk->region.kind == kind &&
            (!first || chunk->region.id < first->region.id)) {
            first = chunk;
        }
    }
    return first;
}

static void remove_region(HorusLayout *layout, const Region *region)
{
    const VirtualChunk *old =
        horus_find_chunk(layout, region->kind, region->id);
    uint32_t first, count;

    if (!old) {
        return;
    }
    first = old->first_area;
    count = old->area_count;
    layout->area_count -= count;
    memmove(&layout->areas[first], &layout->areas[first + count],
            (layout->area_count - first) * sizeof(ContiguousArea));
    layout->chunk_count--;
    for (uint32_t i = old - layout->chunks; i < layout->chunk_count; i++) {
        layout->chunks[i] = layout->chunks[i + 1];
        layout->chunks[i].first_area -= count;
    }
}

static bool check_extent(const Region *region, HorusRefusal *refusal)
{
    if (!region->length) {
        return refuse(refusal, HORUS_EMPTY, "empty, length 0");
    }
    if (region->address % HORUS_PAGE_SIZE) {
        return refuse(refusal, HORUS_UNALIGNED, "unaligned address 0x%" PRIx64,
                      region->address);
    }
    if (region->length % HORUS_PAGE_SIZE) {
        return refuse(refusal, HORUS_UNALIGNED,
                      "unaligned length %" PRIu64 " (0x%" PRIx64 ")",
                      region->length, region->length);
    }
    if (region->length > HORUS_REGION_BYTES_MAX) {
        return refuse(refusal, HORUS_TOO_LARGE,
                      "over 256 MiB, length %" PRIu64 " (0x%" PRIx64 ")",
                      region->length, region->length);
    }
    return true;
}

static bool is_taken(const HorusLayout *layout, uint64_t physical)
{
    for (uint32_t i = 0; i < layout->area_count; i++) {
        if (physical - layout->areas[i].physical < layout->areas[i].length) {
            return true;
        }
    }
    return false;
}

static bool add_page(HorusLayout *layout, VirtualChunk *chunk,
                     const HorusGuest *guest, uint64_t address,
                     HorusRefusal *refusal)
{
    ContiguousArea *next = &layout->areas[layout->area_count];
    uint64_t physical;
    bool is_ram = false;

    if (address < chunk->region.address ||
        !horus_translate(guest, address, &physical)) {
        return refuse(refusal, HORUS_UNMAPPED, "unmapped address 0x%" PRIx64,
                      address);
    }
    if (!guest->peek(guest->opaque, physical, &is_ram) || !is_ram) {
        return refuse(refusal, HORUS_NOT_RAM,
                      "non-RAM address 0x%" PRIx64 " (physical 0x%" PRIx64 ")",
                      address, physical);
    }
    if (is_taken(layout, physical)) {
        return refuse(refusal, HORUS_OVERLAPPING,
                      "overlapping another registered page at address "
                      "0x%" PRIx64 " (physical 0x%" PRIx64 ")",
                      address, physical);
    }
    if (chunk->area_count && next[-1].physical + next[-1].length == physical) {
        next[-1].length += HORUS_PAGE_SIZE;
        return true;
    }
    if (layout->area_count == HORUS_AREAS_MAX) {
        return refuse(refusal, HORUS_TOO_MANY,
                      "too scattered, over %d physical pieces in all; allocate "
                      "it in larger blocks",
                      HORUS_AREAS_MAX);
    }
    *next = (ContiguousArea){physical, HORUS_PAGE_SIZE};
    layout->area_count++;
    chunk->area_count++;
    return true;
}

bool horus_add_region(HorusLayout *layout, const HorusGuest *guest,
                      const Region *region, HorusRefusal *refusal)
{
    VirtualChunk *chunk;

    if (!check_extent(region, refusal)) {
        return false;
    }
    remove_region(layout, region);
    if (layout->chunk_count == HORUS_CHUNKS_MAX) {
        return refuse(refusal, HORUS_TOO_MANY, "over %d regions in all",
                      HORUS_CHUNKS_MAX);
    }
    chunk = &layout->chunks[layout->chunk_count++];
    *chunk = (VirtualChunk){*region, layout->area_count, 0};
    for (uint64_t done = 0; done < region->length; done += HORUS_PAGE_SIZE) {
        if (!add_page(layout, chunk, guest, region->address + done, refusal)) {
            return false;
        }
    }
    return true;
}

static bool register_region(HorusLayout *layout, const HorusGuest *guest,
                            const Region *region, unsigned position,
                            uint32_t payload_size, HorusRefusal *refusal)
{
    const char *name = kind_name(region->kind);

    snprintf(refusal->message, sizeof(refusal->message),
             "region %u (%s, id %" PRIu32 ", at 0x%" PRIx64 ") refused: ",
             position, name ? name : "?", region->id, region->address);
    if (!name) {
        return refuse(refusal, HORUS_UNKNOWN_KIND, "unknown kind %" PRIu32,
                      region->kind);
    }
    if (!horus_add_region(layout, guest, region, refusal)) {
        return false;
    }
    if (region->kind == HORUS_REGION_PAYLOAD && region->length < payload_size) {
        return refuse(refusal, HORUS_PAYLOAD_TOO_SMALL,
                      "smaller than the host's payload size, %" PRIu64
                      " bytes against %" PRIu32
                      "; enlarge it or pass --payload-size %" PRIu64,
                      region->length, payload_size, region->length);
    }
    return true;
}

static bool read_request(const HorusGuest *guest, uint64_t address,
                         uint64_t length, Region *regions, uint16_t *count,
                         HorusRefusal *refusal)
{
    struct horus_request request;

    strcpy(refusal->message, "registration request refused: ");
    if (length < sizeof(request)) {
        return refuse(refusal, HORUS_MALFORMED, "only %" PRIu64 " bytes long",
                      length);
    }
    if (!horus_guest_read(guest, address, &request, sizeof(request))) {
        return refuse(refusal, HORUS_UNMAPPED, "unmapped address 0x%" PRIx64,
                      address);
    }
    if (request.magic != HORUS_MAGIC) {
        return refuse(refusal, HORUS_MALFORMED, "wrong magic 0x%" PRIx32,
                      request.magic);
    }
    if (request.version != HORUS_VERSION) {
        return refuse(refusal, HORUS_UNKNOWN_VERSION,
                      "unknown version %u; this VM speaks version %d",
                      request.version, HORUS_VERSION);
    }
    *count = request.count;
    if (!*count || *count > HORUS_REGIONS_MAX) {
        return refuse(refusal, HORUS_MALFORMED,
                      "region count %u is not from 1 to %d", *count,
                      HORUS_REGIONS_MAX);
    }
    if (length < sizeof(request) + *count * sizeof(Region) ||
        !horus_guest_read(guest, address + sizeof(request), regions,
                          *count * sizeof(Region))) {
        return refuse(refusal, HORUS_MALFORMED,
                      "its %" PRIu64 " bytes do not hold %u readable regions",
                      length, *count);
    }
    return true;
}

bool horus_register(HorusLayout *layout, const HorusGuest *guest,
                    uint64_t address, uint64_t length, uint32_t payload_size,
                    HorusRefusal *refusal)
{
    Region regions[HORUS_REGIONS_MAX];
    uint16_t count = 0;
    bool accepted =
        read_request(guest, address, length, regions, &count, refusal);

    /* Replaced regions go first, so that one request can swap two buffers. */
    for (unsigned i = 0; accepted && i < count; i++) {
        remove_region(layout, &regions[i]);
    }
    for (unsigned i = 0; accepted && i < count; i++) {
        accepted = register_region(layout, guest, &regions[i], i, payload_size,
                                   refusal);
    }
    horus_answer(guest, address, length,
                 accepted ? HORUS_ACCEPTED : refusal->status);
    return accepted;
}

void horus_answer(const HorusGuest *guest, uint64_t address, uint64_t length,
                  enum horus_status status)
{
    uint32_t field = status;

    if (length >= sizeof(struct horus_request)) {
        horus_guest_write(guest,
                          address + offsetof(struct horus_request, status),
                          &field, sizeof(field));
    }
}
