/* Planted findings that are easy to lose or to make up. The input's first byte picks one. */
#include "ports.h"
#include "scenario.h"

static volatile unsigned counter;

static void spin(unsigned rounds)
{
	while (rounds--)
		counter++;
}

void harness(const uint8_t *data, size_t size)
{
	if (scenario("large-inputs-hang")) {
		while (size > 200)
			outb(SERIAL_DATA + 7, 0); /* slow, so that the wall clock ends it */
		return;
	}
	if (size != 4 || data[1] != '!')
		return;
	if (data[0] == 'a')
		bare_call(NYX_USER_ABORT, "planted abort");
	if (data[0] == 'r') {
		bare_print("a report begins\n");
		spin(1000000);
		bare_crash("planted, with a report");
	}
	if (data[0] == 's') {
		spin(400000);
		if (data[2])
			bare_crash("planted, slow and silent");
	}
	if (data[0] == 'w') {
		bare_print("WARNING: a known thing\n");
		bare_call(NYX_PANIC, 0);
		bare_call(NYX_KASAN, 0);
	}
	if (data[0] == 'h') {
		bare_print("retrying\n");
		spin(-1);
	}
}
