/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Included by savevm.c, whose list of devices is private. */
void nyx_for_each_vmstate(void (*visit)(const VMStateDescription *vmsd,
                                        void *object, void *state),
                          void *state)
{
    SaveStateEntry *entry;

    QTAILQ_FOREACH (entry, &savevm_state.handlers, entry) {
        if (entry->vmsd) {
            visit(entry->vmsd, entry->opaque, state);
        }
    }
}
