/* SPDX-License-Identifier: MIT */
#include "machine.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "turn.h"

#define PATIENCE_MS 100
#define RESTORE_NS 50000

static void choose_reload(struct horus_runner *runner)
{
	bool reload = runner->reload_every && ++runner->runs % runner->reload_every == 0;

	if (runner->aux->state == NYX_STATE_FUZZING && runner->aux->reload_mode != reload) {
		runner->aux->reload_mode = reload;
		runner->aux->changed = true;
	}
}

static enum horus_event receive(int socket, int flags)
{
	char byte;
	ssize_t received = recv(socket, &byte, 1, flags);

	if (received == 1)
		return HORUS_VM_STOPPED;
	return received < 0 && (errno == EAGAIN || errno == EINTR) ? HORUS_VM_BUSY : HORUS_VM_GONE;
}

static enum horus_event turn_by_socket(struct horus_runner *runner)
{
	char byte = NYX_SIGNAL_TURN;

	if (!runner->vm_has_turn && send(runner->socket, &byte, 1, MSG_NOSIGNAL) != 1)
		return HORUS_VM_GONE;
	return receive(runner->socket, 0);
}

/* The socket then serves only to tell that the VM has gone. */
static enum horus_event turn_by_word(struct horus_runner *runner)
{
	static const struct timespec patience = {0, PATIENCE_MS * 1000000};

	if (!runner->vm_has_turn)
		horus_give_turn(&runner->batch->turn, HORUS_VM);
	if (horus_await_turn(&runner->batch->turn, HORUS_WORKER, &patience))
		return HORUS_VM_STOPPED;
	return receive(runner->socket, MSG_DONTWAIT);
}

/* QEMU-Nyx runs by the host's clock. */
static void count_cost(NyxAux *aux)
{
	aux->cost = aux->runtime_sec * 1000000000ull + aux->runtime_usec * 1000ull + RESTORE_NS;
	aux->total_cost += aux->cost;
	aux->timeouts += aux->result == NYX_RESULT_TIMEOUT && aux->expected_cost;
}

static enum horus_event take_turns(struct horus_runner *runner)
{
	enum horus_event event;

	if (!runner->vm_has_turn && !runner->mid_run) {
		choose_reload(runner);
		runner->aux->text_length = 0; /* QEMU-Nyx leaves its last text there. */
	}
	event = runner->vm_takes_batches ? turn_by_word(runner) : turn_by_socket(runner);
	runner->vm_has_turn = event != HORUS_VM_STOPPED;
	if (event == HORUS_VM_STOPPED)
		runner->mid_run = runner->aux->result == NYX_RESULT_PRINTF;
	if (event == HORUS_VM_STOPPED && !runner->mid_run && !runner->vm_counts_costs)
		count_cost(runner->aux);
	return event;
}

void horus_attach(struct horus_runner *runner, int socket)
{
	static const struct timeval patience = {0, PATIENCE_MS * 1000};

	runner->socket = socket;
	runner->vm_has_turn = true;
	runner->mid_run = false;
	runner->batch->active = false;
	setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
}

void horus_write_input(struct horus_runner *runner, const uint8_t *data, uint32_t size)
{
	runner->batch->active = false;
	runner->payload->size = size;
	memcpy(runner->payload->data, data, size);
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
		/* The caller repeats this input, and settles it. */
		if (runner->aux->page_not_found)
			break;
	} while (!runner->mid_run && horus_batch_settle(batch, runner->aux, &runner->coverage));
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
