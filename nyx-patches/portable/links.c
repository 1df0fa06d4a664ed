/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fills the tables of links.h, and empties them when QEMU's jump cache is. */
#include "qemu/osdep.h"

#include "qemu/bitmap.h"
#include "tcg/tcg.h"

#include "links.h"
#include "nyx.h"

#define TABLES_MAX 32
#define FILLED_MAX (4 * NYX_LINK_COUNT)
#define PAGE_BUCKETS 65521

static struct {
    struct {
        uint32_t flags;
        uint32_t cflags;
        NyxLink *links;
    } tables[TABLES_MAX];
    unsigned table_count;
    /* So that forgetting costs no more than the filling did. */
    NyxLink *filled[FILLED_MAX];
    unsigned filled_count;
    DECLARE_BITMAP(linked_pages, PAGE_BUCKETS);
} all;

static long page_bucket(uint64_t address)
{
    return (address >> TARGET_PAGE_BITS) % PAGE_BUCKETS;
}

/* A jump to address 0 matches an empty link, and then leaves the block. */
static void empty(NyxLink *link)
{
    *link = (NyxLink){0, tcg_code_gen_epilogue};
}

NyxLink *nyx_links(uint32_t flags, uint32_t cflags)
{
    unsigned i = 0;

    cflags &= CF_NYX_EDGES | CF_NYX_COMPARISONS;
    while (i < all.table_count &&
           (all.tables[i].flags != flags || all.tables[i].cflags != cflags)) {
        i++;
    }
    if (i == TABLES_MAX) {
        return NULL;
    }
    if (i == all.table_count) {
        all.tables[i].flags = flags;
        all.tables[i].cflags = cflags;
        all.tables[i].links = g_new0(NyxLink, NYX_LINK_COUNT);
        empty(&all.tables[i].links[nyx_link_index(0)]);
        all.table_count++;
    }
    return all.tables[i].links;
}

const void *helper_nyx_link(CPUX86State *env, void *table)
{
    const void *code = helper_lookup_tb_ptr(env);
    NyxLink *link = (NyxLink *)table + nyx_link_index(env->eip);

    /* QEMU looks for breakpoints only in that helper. */
    if (code == tcg_code_gen_epilogue || !env->eip ||
        !QTAILQ_EMPTY(&env_cpu(env)->breakpoints)) {
        return code;
    }
    if (all.filled_count == FILLED_MAX) {
        nyx_forget_links();
    }
    if (!link->pc) {
        all.filled[all.filled_count++] = link;
    }
    set_bit(page_bucket(env->eip), all.linked_pages);
    *link = (NyxLink){env->eip, code};
    return code;
}

void nyx_forget_links(void)
{
    if (all.filled_count) {
        bitmap_zero(all.linked_pages, PAGE_BUCKETS);
    }
    while (all.filled_count) {
        empty(all.filled[--all.filled_count]);
    }
}

void nyx_forget_links_to_page(uint64_t address)
{
    if (test_bit(page_bucket(address), all.linked_pages)) {
        nyx_forget_links();
    }
}

void nyx_forget_link(uint64_t pc)
{
    for (unsigned i = 0; i < all.table_count; i++) {
        empty(&all.tables[i].links[nyx_link_index(pc)]);
    }
}
