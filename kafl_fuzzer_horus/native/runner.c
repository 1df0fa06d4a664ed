/* SPDX-License-Identifier: MIT */
#include "runner.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

static void choose_reload(struct horus_runner *runner)
{
	bool reload = runner->reload_every && ++runner->runs % runner->reload_every == 0;

	if (runner->aux->state == NYX_STATE_FUZZING && runner->aux->reload_mode != reload) {
		runner->aux->reload_mode = reload;
		runner->aux->changed = true;
	}
}

static enum horus_event take_turns(struct horus_runner *runner)
{
	char byte = NYX_SIGNAL_TURN;
	ssize_t received;

	if (!runner->vm_has_turn && !runner->mid_run)
		choose_reload(runner);
	if (!runner->vm_has_turn && send(runner->socket, &byte, 1, MSG_NOSIGNAL) != 1)
		return HORUS_VM_GONE;
	received = recv(runner->socket, &byte, 1, 0);
	runner->vm_has_turn = received != 1;
	if (received == 1) {
		runner->mid_run = runner->aux->result == NYX_RESULT_PRINTF;
		return HORUS_VM_STOPPED;
	}
	return received < 0 && (errno == EAGAIN || errno == EINTR) ? HORUS_VM_BUSY : HORUS_VM_GONE;
}

enum horus_event horus_resume(struct horus_runner *runner)
{
	HorusBatch *batch = runner->batch;
	enum horus_event event;

	if (!batch->active || runner->vm_takes_batches)
		return take_turns(runner);
	do {
		if (!runner->vm_has_turn && !runner->mid_run)
			horus_batch_deliver(batch, runner->payload);
		event = take_turns(runner);
		if (event != HORUS_VM_STOPPED || runner->aux->result == NYX_RESULT_ABORT)
			break;
	} while (!runner->mid_run &&
		 horus_batch_settle(batch, runner->aux->result, &runner->coverage, runner->seen));
	return event;
}

int horus_bounce(int socket, int count)
{
	for (char byte; count; count--) {
		if (recv(socket, &byte, 1, 0) != 1 || send(socket, &byte, 1, MSG_NOSIGNAL) != 1)
			return -1;
	}
	return 0;
}

bool horus_die_with(int parent)
{
	return !prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent;
}
