// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A probe function that pulls its "register values" through Intel's interface. The bug is planted.
 */
#include <linux/bug.h>
#include <linux/horus.h>
#include <linux/string.h>

#include <asm/kafl-agent.h>

static u32 read_register(void)
{
	u32 value = 0;

	kafl_fuzz_buffer(&value, &value, 0, sizeof(value), TDX_FUZZ_MMIO_READ);
	return value;
}

static noinline void planted_probe(void)
{
	u32 while_paused;

	if (read_register() != 0x5ca1ab1e)
		return;
	kafl_fuzz_event(KAFL_PAUSE);
	while_paused = read_register();
	kafl_fuzz_event(KAFL_RESUME);
	if (while_paused)
		panic("input was handed out during a pause");
	BUG_ON(read_register() == 0x0ddba115);
}

/* A set-up is just a convenient place: this could be anywhere in the kernel. */
static int probe(void)
{
	kafl_fuzz_event(KAFL_ENABLE);
	planted_probe();
	kafl_fuzz_event(KAFL_DONE);
	return 0;
}

HORUS_HARNESS(intel_style, NULL, .setup = probe);
