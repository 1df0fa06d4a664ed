/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Code and data lie on different pages: the VM traps every write to a page with code. */
ENTRY(_start)
SECTIONS
{
	. = 1M;
	.multiboot : { KEEP(*(.multiboot)) }
	.text : { bare_text_start = .; *(.text .text.*) bare_text_end = .; }
	.rodata : { *(.rodata .rodata.*) }
	.data ALIGN(4096) : { *(.data .data.*) }
	.bss ALIGN(4096) : { *(.bss .bss.* COMMON) }
	/* QEMU puts the command line right after the image. */
	bare_free_memory = ALIGN(4096) + 16K;
	/DISCARD/ : { *(.eh_frame .note .note.* .comment) }
}
