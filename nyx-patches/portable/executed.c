/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives each traced instruction its entry in the table of executed code. */
#include "qemu/osdep.h"

#include "nyx.h"

/* A VM that replaces a lost one carries on with its table. */
static GHashTable *index_by_address(HorusExecuted *table)
{
    GHashTable *index = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (uint64_t i = 0; i < table->count; i++) {
        g_hash_table_add(index, &table->instructions[i]);
    }
    return index;
}

HorusInstruction *nyx_executed_entry(NyxState *s, uint64_t pc)
{
    HorusExecuted *table = s->host.executed;
    HorusInstruction *entry;

    if (!s->trace.executed_index) {
        s->trace.executed_index = index_by_address(table);
    }
    entry = g_hash_table_lookup(s->trace.executed_index, &pc);
    if (entry) {
        return entry;
    }
    entry = &table->instructions[table->count];
    if (table->count < HORUS_INSTRUCTIONS_MAX) {
        entry->address = pc;
        table->count++;
        g_hash_table_add(s->trace.executed_index, entry);
    }
    return entry;
}
