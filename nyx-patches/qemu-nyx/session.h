/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Horus inside one QEMU-Nyx process, with no use of QEMU itself. */
#ifndef HORUS_SESSION_H
#define HORUS_SESSION_H

#include "cmp_log.h"
#include "registration.h"
#include "stubs.h"

/* Takes a guest-physical page out of every restore. */
typedef void HorusKeepPage(uint64_t physical);

/* Starts zeroed. A call that returns false has left the cause in `failure`. */
typedef struct HorusSession {
    HorusLayout regions;
    uint64_t payload_cr3; /* under which the payload region was registered */
    HorusRefusal failure;

    /* From horus_session_share() on. */
    HorusCmpLog *log;
    HorusStubs stubs;
    uint8_t *payload;
    uint32_t payload_size;
    bool tracing;
} HorusSession;

typedef struct HorusSessionFiles {
    const char *ram;
    const char *layout;
    int payload_fd;
    uint32_t payload_size;
} HorusSessionFiles;

bool horus_session_register(HorusSession *session, const HorusGuest *guest,
                            uint64_t address, uint64_t length,
                            uint32_t payload_size);

/* The regions travel with the snapshot, to workers that saw no registration. */
bool horus_session_save(HorusSession *session, const char *path);
bool horus_session_load(HorusSession *session, const char *path);

/* Shares all regions but the payload, whose pages stay in Nyx's own file. */
bool horus_session_share(HorusSession *session, const HorusGuest *guest,
                         const HorusSessionFiles *files, HorusKeepPage *keep);

void horus_session_begin_run(HorusSession *session, bool traced);
void horus_session_end_run(HorusSession *session);

/* `type` is "CMP", "SUB" or "LEA", as in Nyx's text log. */
void horus_session_log_integers(HorusSession *session, uint64_t site,
                                const char *type, uint64_t left, uint64_t right,
                                unsigned bits, bool immediate);
void horus_session_log_memory(HorusSession *session, uint64_t site,
                              const uint8_t *left, const uint8_t *right,
                              size_t length);

#endif
