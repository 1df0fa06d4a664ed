/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A bare guest's usual conversation with the VM. */
#include "bare.h"

/* Past the guest's own image: the comparison buffer, the payload, then the stubs. */
extern uint8_t bare_text_start[], bare_text_end[], bare_free_memory[];

const char *bare_command_line;
static struct horus_session session;

void bare_call(enum nyx_call number, const void *argument)
{
	horus_call(&session, number, argument);
}

struct horus_stub horus_new_stub(uint32_t id, size_t bytes)
{
	static size_t taken;
	uint8_t *start = (uint8_t *)session.payload + horus_payload_bytes(&session) + taken;

	taken += horus_whole_pages(bytes);
	return horus_share_stub(&session, id, memset(start, 0, horus_whole_pages(bytes)), bytes);
}

__attribute__((weak)) void harness_setup(void)
{
}

__attribute__((weak)) void harness(const uint8_t *data, size_t size)
{
	(void)data;
	(void)size;
	bare_call(NYX_USER_ABORT, "the guest defines no harness()");
}

__attribute__((weak)) void bare_main(void)
{
	if (!horus_detect(&session))
		return;
	horus_handshake(&session);
	horus_share_buffers(&session, bare_free_memory + HORUS_COMPARISON_BYTES, bare_free_memory);
	horus_submit_range(&session, (unsigned long)bare_text_start, (unsigned long)bare_text_end);
	harness_setup();
	for (;;) {
		size_t size = horus_next_input(&session);

		harness(session.payload->data, size);
		horus_call(&session, NYX_RELEASE, NULL);
	}
}
