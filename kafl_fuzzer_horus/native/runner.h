/* SPDX-License-Identifier: MIT */
/* The worker's side of Nyx's control socket. */
#ifndef HORUS_RUNNER_H
#define HORUS_RUNNER_H

#include "batch.h"

struct horus_runner {
	int socket; /* with a receive timeout */
	NyxAux *aux;
	struct nyx_payload *payload;
	HorusBatch *batch;
	HorusCoverage coverage;
	uint8_t *seen;
	uint32_t reload_every; /* runs; 0 means never */
	uint32_t runs;
	bool vm_takes_batches;
	bool vm_has_turn;
	bool mid_run; /* the VM stopped only to print */
};

enum horus_event {
	HORUS_VM_STOPPED, /* the aux buffer says why */
	HORUS_VM_BUSY, /* the wait timed out or was interrupted: call again */
	HORUS_VM_GONE,
};

/*
 * Lets the VM run. With an active batch it goes on until the batch ends, an input is noteworthy
 * or the guest prints.
 */
enum horus_event horus_resume(struct horus_runner *runner);

/* Answers `count` bytes, one at a time, as a yardstick for that. Returns -1 if it cannot. */
int horus_bounce(int socket, int count);

/* Has the kernel kill this process when its parent ends. False if `parent` already has. */
bool horus_die_with(int parent);

#endif
