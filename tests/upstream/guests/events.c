/* Two planted crashes, and one scenario for each first byte of a short input. */
#include "bare.h"

static volatile uint32_t sink;

static void forge_log(uint32_t bytes, uint64_t operand_length)
{
	extern uint8_t bare_free_memory[];
	struct horus_cmp_header *header = (void *)bare_free_memory;

	*(struct horus_cmp_record *)(header + 1) = (struct horus_cmp_record){
		.kind = HORUS_CMP_MEMORY,
		.left = operand_length,
		.right = operand_length,
	};
	header->enabled = 0;
	header->bytes = bytes;
}

static void scenario(uint8_t *data, size_t size)
{
	switch (data[0]) {
	case 'H':
		while (size == 4)
			sink++;
		break;
	case 'L':
		for (sink = 0; sink != 1000; sink++)
			;
		break;
	case 'F':
		forge_log(-1, -16);
		break;
	case 'W':
		data[9000] = 1;
		break;
	case 'R':
		if (data[9000] || data[100])
			bare_print("an earlier run shows");
	}
}

void harness(const uint8_t *data, size_t size)
{
	uint64_t word;

	if (size == 4 && data[1] == '#' && data[2] == '#' && data[3] == '#')
		scenario((uint8_t *)data, size);
	if (size < 24)
		return;
	memcpy(&word, data, sizeof(word));
	if (word == 0x5ca1ab1e0ddba115)
		bare_crash("integer gate");
	if (!strcmp((const char *)data + 8, "open sesame"))
		bare_crash("string gate");
}
