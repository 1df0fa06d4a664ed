/* SPDX-License-Identifier: MIT */
/* The worker's side of the turns that it takes with its VM. */
#ifndef HORUS_MACHINE_H
#define HORUS_MACHINE_H

#include "batch.h"

struct horus_runner {
	int socket;
	NyxAux *aux;
	struct nyx_payload *payload;
	HorusBatch *batch;
	HorusCoverage coverage;
	uint32_t reload_every; /* runs; 0 means never */
	uint32_t runs;
	bool vm_takes_batches;
	bool vm_counts_costs;
	bool vm_has_turn;
	bool mid_run; /* the VM stopped only to print */
};

enum horus_event {
	HORUS_VM_STOPPED, /* the aux buffer says why */
	HORUS_VM_BUSY, /* the wait timed out or was interrupted: call again */
	HORUS_VM_GONE,
};

/* For a VM that has just been started, and so has the turn. */
void horus_attach(struct horus_runner *runner, int socket);

/* Makes the next run one of this input alone. It must fit. */
void horus_write_input(struct horus_runner *runner, const uint8_t *data, uint32_t size);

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
