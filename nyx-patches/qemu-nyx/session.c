/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "nyx_abi.h"
#include "shared_ram.h"

static bool fail(HorusSession *session, const char *what, const char *cause)
{
    snprintf(session->failure.message, sizeof(session->failure.message),
             "%s%s%s", what, cause ? ": " : "", cause ? cause : "");
    return false;
}

static int create(const char *path)
{
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

static uint64_t payload_page(const HorusLayout *layout)
{
    const VirtualChunk *chunk = horus_first_chunk(layout, HORUS_REGION_PAYLOAD);

    return chunk ? layout->areas[chunk->first_area].physical : UINT64_MAX;
}

bool horus_session_register(HorusSession *session, const HorusGuest *guest,
                            uint64_t address, uint64_t length,
                            uint32_t payload_size)
{
    uint64_t before = payload_page(&session->regions);

    if (session->log) {
        horus_answer(guest, address, length, HORUS_OUT_OF_ORDER);
        return true;
    }
    if (!horus_register(&session->regions, guest, address, length, payload_size,
                        &session->failure)) {
        return false;
    }
    if (payload_page(&session->regions) != before) {
        session->payload_cr3 = guest->cr3 & -(uint64_t)HORUS_PAGE_SIZE;
    }
    return true;
}

bool horus_session_save(HorusSession *session, const char *path)
{
    const char *lack = horus_lacking_region(&session->regions);
    bool saved;
    int fd;

    if (lack) {
        return fail(session, lack, NULL);
    }
    fd = create(path);
    saved = fd >= 0 && write(fd, &session->regions, sizeof(HorusLayout)) ==
                           (ssize_t)sizeof(HorusLayout);
    if (!saved) {
        fail(session, "cannot save the registered regions", strerror(errno));
    }
    close(fd);
    return saved;
}

static bool is_consistent(const HorusLayout *layout)
{
    if (layout->chunk_count > HORUS_CHUNKS_MAX ||
        layout->area_count > HORUS_AREAS_MAX) {
        return false;
    }
    for (uint32_t i = 0; i < layout->chunk_count; i++) {
        const VirtualChunk *chunk = &layout->chunks[i];

        if ((uint64_t)chunk->first_area + chunk->area_count >
            layout->area_count) {
            return false;
        }
    }
    return !horus_lacking_region(layout);
}

bool horus_session_load(HorusSession *session, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool loaded = fd >= 0 && read(fd, &session->regions, sizeof(HorusLayout)) ==
                                 (ssize_t)sizeof(HorusLayout);

    close(fd);
    return (loaded && is_consistent(&session->regions)) ||
           fail(session, "the snapshot was not taken with --horus", NULL);
}

/* A restore precedes the worker's turn, so it must leave these alone. */
static bool share_chunk(const HorusLayout *layout, const VirtualChunk *chunk,
                        const HorusGuest *guest, int fd, HorusKeepPage *keep)
{
    const ContiguousArea *areas = &layout->areas[chunk->first_area];
    bool is_log = chunk == horus_first_chunk(layout, HORUS_REGION_COMPARISONS);
    bool is_stub = chunk->region.kind == HORUS_REGION_STUB;

    for (uint32_t i = 0; i < chunk->area_count; i++) {
        bool is_ram = false;
        const uint8_t *ram =
            guest->peek(guest->opaque, areas[i].physical, &is_ram);

        errno = EFAULT;
        if (!is_ram || !horus_back_with_file((void *)ram, areas[i].length, fd,
                                             areas[i].physical, !is_log)) {
            return false;
        }
        for (uint64_t at = 0; (is_log || is_stub) && at < areas[i].length;
             at += HORUS_PAGE_SIZE) {
            keep(areas[i].physical + at);
        }
    }
    return true;
}

static bool share_ram(const HorusLayout *layout, const HorusGuest *guest,
                      int fd, HorusKeepPage *keep)
{
    const VirtualChunk *payload =
        horus_first_chunk(layout, HORUS_REGION_PAYLOAD);
    bool shared = horus_size_ram_file(layout, fd);

    for (uint32_t i = 0; shared && i < layout->chunk_count; i++) {
        shared = &layout->chunks[i] == payload ||
                 share_chunk(layout, &layout->chunks[i], guest, fd, keep);
    }
    return shared;
}

static void *map_file(int fd, uint64_t size)
{
    return horus_map_areas(fd, &(ContiguousArea){0, size}, 1);
}

static bool publish(HorusSession *session, int ram_fd, int layout_fd)
{
    const HorusLayout *regions = &session->regions;
    const VirtualChunk *chunk =
        horus_first_chunk(regions, HORUS_REGION_COMPARISONS);
    uint8_t *buffer = horus_map_areas(
        ram_fd, &regions->areas[chunk->first_area], chunk->area_count);
    HorusLayout *published = ftruncate(layout_fd, sizeof(HorusLayout))
                                 ? NULL
                                 : map_file(layout_fd, sizeof(HorusLayout));

    if (!buffer || !published) {
        return false;
    }
    *published = *regions;
    session->log = horus_cmp_log_binary(buffer, chunk->region.length,
                                        &published->comparisons);
    if (session->log && chunk->region.id == HORUS_CMP_FROM_GUEST) {
        horus_cmp_log_from_guest(session->log);
    }
    return session->log &&
           horus_stubs_open(&session->stubs, regions, published, ram_fd);
}

bool horus_session_share(HorusSession *session, const HorusGuest *guest,
                         const HorusSessionFiles *files, HorusKeepPage *keep)
{
    int ram_fd = create(files->ram), layout_fd = create(files->layout);
    bool shared;

    session->payload_size = files->payload_size;
    session->payload = map_file(files->payload_fd, files->payload_size);
    shared = ram_fd >= 0 && layout_fd >= 0 && session->payload &&
             share_ram(&session->regions, guest, ram_fd, keep) &&
             publish(session, ram_fd, layout_fd);
    if (!shared) {
        fail(session, "cannot share guest RAM", strerror(errno));
    }
    close(ram_fd);
    close(layout_fd);
    return shared;
}

/* No restore reaches these pages, so earlier runs would show through. */
static void clear_past_input(HorusSession *session)
{
    struct nyx_payload *payload = (struct nyx_payload *)session->payload;
    uint32_t room = session->payload_size - sizeof(*payload);
    uint32_t size = payload->size;

    if (size < room) {
        memset(payload->data + size, 0, room - size);
    }
}

void horus_session_begin_run(HorusSession *session, bool traced)
{
    clear_past_input(session);
    horus_stubs_take_writes(&session->stubs);
    for (uint32_t i = 0; i < session->stubs.count; i++) {
        const HorusStub *stub = &session->stubs.stubs[i];

        horus_stub_undo(stub, 0, stub->chunk->region.length);
    }
    horus_cmp_log_erase(session->log);
    session->tracing = traced;
    if (traced) {
        horus_cmp_log_start(session->log);
    }
}

void horus_session_end_run(HorusSession *session)
{
    if (session->tracing) {
        horus_cmp_log_finish(session->log);
    }
    session->tracing = false;
}

static uint8_t integer_kind(const char *type)
{
    if (!strcmp(type, "SUB")) {
        return HORUS_CMP_SUBTRACT;
    }
    return strcmp(type, "LEA") ? HORUS_CMP_COMPARE : HORUS_CMP_LEA;
}

void horus_session_log_integers(HorusSession *session, uint64_t site,
                                const char *type, uint64_t left, uint64_t right,
                                unsigned bits, bool immediate)
{
    uint64_t mask = bits < 64 ? (1ull << bits) - 1 : UINT64_MAX;
    struct horus_cmp_record record = {
        .site = site,
        .left = left & mask,
        .right = right & mask,
        .kind = integer_kind(type),
        .width = bits / 8,
        .flags = immediate ? HORUS_CMP_IMMEDIATE : 0,
    };

    if (session->tracing) {
        horus_cmp_log_add(session->log, &record, NULL, NULL);
    }
}

void horus_session_log_memory(HorusSession *session, uint64_t site,
                              const uint8_t *left, const uint8_t *right,
                              size_t length)
{
    struct horus_cmp_record record = {
        .site = site,
        .left = length,
        .right = length,
        .kind = HORUS_CMP_MEMORY,
    };

    if (session->tracing) {
        horus_cmp_log_add(session->log, &record, left, right);
    }
}
