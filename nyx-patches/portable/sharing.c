/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Backs the guest's buffers with the worker's files, and keeps one run's input
 * from showing through the next one's.
 */
#include "qemu/osdep.h"

#include "nyx.h"
#include "shared_ram.h"

#define NYX_PAYLOAD_FILL 0xab
#define NOT_AN_INPUT UINT32_MAX

static const VirtualChunk *registered(NyxState *s, uint32_t kind)
{
    return horus_first_chunk(&s->setup->regions, kind);
}

static void zero_chunk(NyxState *s, const VirtualChunk *chunk)
{
    const ContiguousArea *areas = &s->setup->regions.areas[chunk->first_area];

    for (uint32_t i = 0; i < chunk->area_count; i++) {
        address_space_set(s->cpu->as, areas[i].physical, 0, areas[i].length,
                          MEMTXATTRS_UNSPECIFIED);
    }
}

void nyx_sharing_prepare(NyxState *s)
{
    const char *lack = horus_lacking_region(&s->setup->regions);

    if (!s->options.horus) {
        if (!horus_first_chunk(&s->setup->buffers, NYX_BUFFER_PAYLOAD)) {
            nyx_abort(s, "the agent never called GET_PAYLOAD; if it only "
                         "registers its buffers, pass --horus");
        }
    } else if (lack) {
        nyx_abort(s, "%s", lack);
    } else {
        zero_chunk(s, registered(s, HORUS_REGION_COMPARISONS));
    }
}

/* `offset` is where the area goes in `fd`. With `keep`, so do its bytes. */
static void back_with_file(NyxState *s, const ContiguousArea *area, int fd,
                           off_t offset, bool keep)
{
    void *ram = nyx_ram_host_pointer(area->physical);

    if (!horus_back_with_file(ram, area->length, fd, offset, keep)) {
        nyx_abort(s, "cannot share guest RAM: %s", strerror(errno));
    }
}

static void exempt_from_restore(NyxState *s, const HorusLayout *layout,
                                const VirtualChunk *chunk, uint32_t input)
{
    const ContiguousArea *areas = &layout->areas[chunk->first_area];
    uint32_t page = 0;

    for (uint32_t i = 0; i < chunk->area_count; i++) {
        for (uint64_t at = 0; at < areas[i].length; at += HORUS_PAGE_SIZE) {
            if (input != NOT_AN_INPUT) {
                nyx_ram_input_page(s, areas[i].physical + at, input, page++);
            } else {
                nyx_ram_keep_page(s, areas[i].physical + at);
            }
        }
    }
}

static void *checked_view(NyxState *s, int fd, const ContiguousArea *areas,
                          uint32_t count)
{
    void *view = horus_map_areas(fd, areas, count);

    if (!view) {
        nyx_abort(s, "cannot map a shared buffer: %s", strerror(errno));
    }
    return view;
}

static void *region_view(NyxState *s, const VirtualChunk *chunk)
{
    return checked_view(s, s->host.ram_fd,
                        &s->setup->regions.areas[chunk->first_area],
                        chunk->area_count);
}

/* Plain Nyx: one file for each buffer, in the order of its virtual pages. */
static void map_nyx_buffer(NyxState *s, const VirtualChunk *chunk)
{
    const HorusLayout *layout = &s->setup->buffers;
    const ContiguousArea *areas = &layout->areas[chunk->first_area];
    int fd = s->host.buffer_fds[chunk->region.kind];
    off_t offset = 0;

    for (uint32_t i = 0; i < chunk->area_count; offset += areas[i++].length) {
        back_with_file(s, &areas[i], fd, offset, false);
    }
    if (chunk->region.kind == NYX_BUFFER_PAYLOAD) {
        s->input = (NyxInput){
            .layout = layout,
            .chunk = chunk,
            .payload = checked_view(s, fd, &(ContiguousArea){0, offset}, 1),
            .used = offset,
        };
        memset(s->input.payload, NYX_PAYLOAD_FILL, offset);
    }
    exempt_from_restore(s, layout, chunk,
                        chunk == s->input.chunk ? 0 : NOT_AN_INPUT);
}

/* Horus: one sparse file for all regions, at their physical addresses. */
static void map_horus_regions(NyxState *s)
{
    const HorusLayout *layout = &s->setup->regions;
    const VirtualChunk *payload = registered(s, HORUS_REGION_PAYLOAD);
    const VirtualChunk *comparisons = registered(s, HORUS_REGION_COMPARISONS);

    if (!horus_size_ram_file(layout, s->host.ram_fd)) {
        nyx_abort(s, "cannot size the shared RAM file: %s", strerror(errno));
    }
    for (uint32_t i = 0; i < layout->chunk_count; i++) {
        const VirtualChunk *chunk = &layout->chunks[i];
        const ContiguousArea *areas = &layout->areas[chunk->first_area];

        for (uint32_t j = 0; j < chunk->area_count; j++) {
            back_with_file(s, &areas[j], s->host.ram_fd, areas[j].physical,
                           chunk != payload && chunk != comparisons);
        }
    }
    s->input = (NyxInput){
        .layout = layout, .chunk = payload, .payload = region_view(s, payload)};
    exempt_from_restore(s, layout, payload, 0);
    *s->host.layout = *layout;
    if (!horus_stubs_open(&s->stubs, layout, s->host.layout, s->host.ram_fd)) {
        nyx_abort(s, "cannot share the stubs: %s", strerror(errno));
    }
    for (uint32_t i = 0; i < s->stubs.count; i++) {
        exempt_from_restore(s, layout, s->stubs.stubs[i].chunk, 1 + i);
    }
    s->trace.buffer = region_view(s, comparisons);
    s->trace.buffer_size = comparisons->region.length;
}

void nyx_sharing_map(NyxState *s)
{
    const NyxSetup *setup = s->setup;

    for (uint32_t i = 0; i < setup->persistent_count; i++) {
        nyx_ram_keep_page(s, setup->persistent[i]);
    }
    for (uint32_t i = 0; i < setup->buffers.chunk_count; i++) {
        const VirtualChunk *chunk = &setup->buffers.chunks[i];

        if (!s->options.horus || chunk->region.kind != NYX_BUFFER_PAYLOAD) {
            map_nyx_buffer(s, chunk);
        }
    }
    if (s->options.horus) {
        map_horus_regions(s);
    }
}

/* The worker's write went past QEMU, which may hold code made from the page. */
static void drop_code(const HorusLayout *layout, const VirtualChunk *chunk)
{
    const ContiguousArea *areas = &layout->areas[chunk->first_area];

    for (uint32_t i = 0; i < chunk->area_count; i++) {
        nyx_ram_drop_code(areas[i].physical, areas[i].length);
    }
}

void nyx_input_ready(NyxState *s)
{
    NyxInput *input = &s->input;
    size_t room = s->options.payload_size - sizeof(struct nyx_payload);
    size_t used =
        sizeof(struct nyx_payload) + MIN((uint32_t)input->payload->size, room);

    if (used < input->used) {
        memset((uint8_t *)input->payload + used, 0, input->used - used);
    }
    if (s->input.was_executed) {
        drop_code(input->layout, input->chunk);
        for (uint32_t i = 0; i < s->stubs.count; i++) {
            drop_code(input->layout, s->stubs.stubs[i].chunk);
        }
        s->input.was_executed = false;
    }
    input->used = used;
    horus_stubs_take_writes(&s->stubs);
}

void nyx_input_save(NyxState *s)
{
    NyxInput *input = &s->input;

    input->saved = g_string_truncate(input->saved ?: g_string_new(NULL), 0);
    g_string_append_len(input->saved, (char *)input->payload, input->used);
    for (uint32_t i = 0; i < s->stubs.count; i++) {
        const HorusStub *stub = &s->stubs.stubs[i];

        g_string_append_len(input->saved, (char *)stub->view, stub->written);
    }
}

void nyx_input_recall(NyxState *s)
{
    const char *saved = s->input.saved->str + s->input.used;

    memcpy(s->input.payload, s->input.saved->str, s->input.used);
    for (uint32_t i = 0; i < s->stubs.count; i++) {
        const HorusStub *stub = &s->stubs.stubs[i];

        memcpy(stub->view, saved, stub->written);
        saved += stub->written;
    }
    horus_stubs_keep_writes(&s->stubs);
}
