/* An agent that makes one mistake before the snapshot, chosen with --harness. */
#include "scenario.h"

#define PAGE 4096
#define PAYLOAD 0x1000000
#define COMPARISONS 0x2000000
#define PCI_HOLE 0xe0000000
#define BEYOND_THE_TABLES 0x4000000000

static struct horus_session session;

static void register_regions(void)
{
	struct {
		struct horus_request header;
		struct horus_region_request payload, comparisons;
	} request = {{HORUS_MAGIC, HORUS_VERSION, 2, HORUS_STATUS_UNANSWERED, 0},
		     {HORUS_REGION_PAYLOAD, 0, PAYLOAD, session.host.payload_buffer_size},
		     {HORUS_REGION_COMPARISONS, 7, COMPARISONS, PAGE}};

	if (scenario("version"))
		request.header.version = 9;
	if (scenario("count"))
		request.header.count = 65;
	if (scenario("kind"))
		request.comparisons.kind = 77;
	if (scenario("unaligned"))
		request.comparisons.address += 8;
	if (scenario("ragged"))
		request.comparisons.length += 8;
	if (scenario("empty"))
		request.comparisons.length = 0;
	if (scenario("unmapped"))
		request.comparisons.address = BEYOND_THE_TABLES;
	if (scenario("hole"))
		request.comparisons.address = PCI_HOLE;
	if (scenario("rom"))
		request.comparisons.address = 0xfffff000;
	if (scenario("overlap"))
		request.comparisons.address = PAYLOAD + PAGE;
	if (scenario("small"))
		request.payload.length = PAGE;
	if (scenario("huge"))
		request.comparisons.length = HORUS_REGION_BYTES_MAX + PAGE;
	if (scenario("partial"))
		request.header.count = 1;
	horus_dump(&session, HORUS_REGISTER_NAME, &request, sizeof(request));
}

void bare_main(void)
{
	struct nyx_agent_config agent = {.agent_magic = NYX_AGENT_MAGIC, .agent_version = 1};

	while (scenario("silent"))
		;
	if (scenario("halts"))
		return;
	if (scenario("resets"))
		__builtin_trap();
	if (scenario("aborts")) {
		bare_print("last words\n");
		nyx_vmcall(NYX_USER_ABORT, (unsigned long)"no device \033[31mfound");
	}
	if (scenario("panics"))
		bare_crash("early panic");
	if (scenario("deprecated"))
		nyx_vmcall(15, 0);
	if (scenario("agent-version")) {
		agent.agent_version = 41;
		nyx_vmcall(NYX_SET_AGENT_CONFIG, (unsigned long)&agent);
	}
	horus_handshake(&session);
	if (scenario("plain"))
		nyx_vmcall(NYX_GET_PAYLOAD, PAYLOAD);
	else
		register_regions();
	if (scenario("wrong-range"))
		horus_submit_range(&session, 0x7000000, 0x7001000);
	session.payload = (struct nyx_payload *)PAYLOAD;
	horus_next_input(&session);
	if (scenario("always-crashes"))
		bare_crash("planted for every input");
	nyx_vmcall(NYX_RELEASE, 0);
}
