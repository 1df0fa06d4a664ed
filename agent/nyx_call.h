/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Making a Nyx hypercall, from any ring of a 32-bit or 64-bit x86 guest. */
#ifndef NYX_CALL_H
#define NYX_CALL_H

#include "nyx_abi.h"

static inline unsigned long nyx_vmcall(unsigned long number, unsigned long argument)
{
	unsigned long result = NYX_VMCALL_RAX;

	__asm__ volatile("vmcall" : "+a"(result) : "b"(number), "c"(argument) : "memory");
	return result;
}

static inline unsigned long nyx_port_call(unsigned long number, unsigned long argument)
{
	unsigned long result = NYX_PORT_RAX;

	/* QEMU-Nyx steps back one byte when it takes the snapshot. */
	__asm__ volatile("nop; outl %%eax, %%dx"
			 : "+a"(result)
			 : "b"(number), "c"(argument), "d"(NYX_PORT)
			 : "memory");
	return result;
}

#endif
