/* SPDX-License-Identifier: GPL-2.0-or-later OR MIT */
/* Nyx's aux buffer: the page through which a VM and its worker talk. */
#ifndef NYX_AUX_H
#define NYX_AUX_H

#include <stddef.h>

#include "nyx_abi.h"

#define NYX_AUX_MAGIC 0x54502d554d4551ull

/* What the portable VM says of a crash that came with no hypercall. */
#define NYX_RESET_MESSAGE "the guest reset or stopped the machine"

enum {
    NYX_AUX_VERSION = 3,
    NYX_AUX_HASH = 0x54,
    /* The bytes of the control socket. */
    NYX_SIGNAL_TURN = 'x',
    NYX_SIGNAL_EXIT = 'E',
};

enum nyx_state {
    NYX_STATE_BOOTING = 0,
    NYX_STATE_LOADER = 2,
    NYX_STATE_FUZZING = 3,
};

enum nyx_result {
    NYX_RESULT_SUCCESS = 0,
    NYX_RESULT_CRASH = 1,
    NYX_RESULT_PRINTF = 2,
    NYX_RESULT_TIMEOUT = 3,
    NYX_RESULT_PAYLOAD_WRITTEN = 4,
    NYX_RESULT_ABORT = 5,
    NYX_RESULT_SANITIZER = 6,
    NYX_RESULT_STARVED = 7,
};

/* Why the portable VM ended a run as a timeout. */
enum horus_limit {
    HORUS_NO_LIMIT,
    HORUS_GUEST_TIME,
    HORUS_HOST_TIME,
    HORUS_COST,
    HORUS_KNOWN_HANG,
};

typedef struct __attribute__((packed)) NyxAux {
    uint64_t magic;
    uint16_t version;
    uint16_t hash;
    uint8_t header_padding[116];

    uint8_t cap_redqueen;
    uint8_t cap_timeout_detection;
    uint8_t cap_trace_bitmap;
    uint8_t cap_ijon_bitmap;
    uint32_t cap_input_buffer_size;
    uint32_t cap_coverage_bitmap_size;
    uint8_t cap_padding[244];

    uint8_t changed;
    uint8_t timeout_sec;
    uint32_t timeout_usec;
    uint8_t redqueen_mode;
    uint8_t trace_mode;
    uint8_t reload_mode;
    uint8_t verbose_level;
    uint8_t page_dump_mode;
    uint64_t page_dump_address;
    uint8_t protect_payload_buffer;
    uint8_t discard_tmp_snapshot;
    /* Horus's, in Nyx's padding. They need no `changed`. */
    uint8_t ignore_report; /* return from this run's next PANIC or KASAN */
    uint8_t report_ignored; /* set by the VM when it has */
    uint8_t takes_reports; /* stop the run for each `report_verdict` */
    uint8_t waits_long;
    uint8_t explains_hangs;
    uint8_t flags_padding[6];
    /* Costs are in instructions, or what takes the host as long. 0 is none. */
    uint64_t cost_limit;
    uint64_t expected_cost; /* only past this can a run be a known hang */
    uint64_t known_hang_place; /* the last run's `hang_place`, if it is one */
    uint8_t config_padding[456];

    uint8_t state;
    uint8_t exec_done;
    uint8_t result;
    uint8_t reloaded;
    uint8_t pt_overflow;
    uint8_t page_not_found;
    uint8_t tmp_snapshot_created;
    uint8_t flag_padding;
    uint64_t missing_page;
    uint32_t dirty_pages;
    uint32_t pt_trace_size;
    uint32_t bb_coverage;
    uint32_t runtime_usec;
    uint32_t runtime_sec;
    /* Horus's. With a PRINTF: the text so far is a report. Clear it to go on.
     */
    uint8_t report_verdict;
    uint8_t has_reported;
    uint8_t wanted_wait;
    uint8_t limit_met;
    uint64_t cost; /* of the run, without its restore */
    uint64_t total_cost; /* of all runs, restores and turns */
    uint64_t hang_place; /* a hash of where a run was at its limit */
    uint32_t timeouts; /* so far, at the cost limit or as known hangs */
    uint32_t pulse; /* changes for as long as a run gets on */
    uint8_t result_padding[440];

    uint16_t text_length;
    char text[NYX_TEXT_MAX];
} NyxAux;

_Static_assert(offsetof(NyxAux, cap_redqueen) == 128, "Nyx ABI");
_Static_assert(offsetof(NyxAux, changed) == 384, "Nyx ABI");
_Static_assert(offsetof(NyxAux, state) == 896, "Nyx ABI");
_Static_assert(offsetof(NyxAux, text_length) == 1408, "Nyx ABI");
_Static_assert(sizeof(NyxAux) == 4096, "Nyx ABI");

#endif
