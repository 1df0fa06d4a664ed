/* Misbehaves as a corrupted kernel might, in a way that the first word of the input picks. */
#include "ports.h"
#include "scenario.h"

extern uint8_t bare_free_memory[];

static const struct horus_session session;
static char line[2000];

void harness_setup(void)
{
	memset(line, 'x', sizeof(line) - 1);
}

static void forge_records(uint8_t width)
{
	struct horus_cmp_record *records = (struct horus_cmp_record *)bare_free_memory;

	memset(records, 0xff, sizeof(struct horus_cmp_header));
	for (int i = 1; i < 64; i++)
		records[i] = (struct horus_cmp_record){i, -1, -1, i % 7, width, -1, -1};
}

void harness(const uint8_t *data, size_t size)
{
	const uint32_t word = size < 4 ? 0 : *(const uint32_t *)data;

	forge_records(data[4]);
	if (word == *(const uint32_t *)"spin")
		for (;;)
			;
	if (word == *(const uint32_t *)"halt")
		__asm__ volatile("cli; hlt");
	if (word == *(const uint32_t *)"talk")
		for (;;)
			bare_print(line);
	if (word == *(const uint32_t *)"uart")
		for (;;)
			outb(SERIAL_DATA, '\033');
	if (word == *(const uint32_t *)"dump") {
		horus_dump(&session, "../../outside", line, 16);
		horus_dump(&session, "huge", NULL, -1);
		horus_dump(&session, HORUS_REGISTER_NAME, line, 16);
		nyx_vmcall(NYX_DUMP_FILE, -1);
		nyx_vmcall(NYX_PRINTF, -1);
	}
	if (word == *(const uint32_t *)"trap")
		__builtin_trap();
	if (word == *(const uint32_t *)"ansi")
		bare_crash("planted \033]0;title\a\xff");
	if (word == *(const uint32_t *)"boom") {
		for (const char *c = "Kernel panic - not syncing: planted\n"; *c; c++)
			outb(SERIAL_DATA, *c);
		nyx_vmcall(NYX_PANIC, 0);
	}
}
