/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Multiboot entry. A 64-bit guest gets its first 8 GiB mapped one to one; a 32-bit one no paging. */
#define MULTIBOOT_MAGIC 0x1badb002
#define MULTIBOOT_COMMAND_LINE 16
#define CR0_PAGING 0x80000000
#define CR4_PAE 0x20
#define CR4_SSE 0x600
#define MSR_EFER 0xc0000080
#define EFER_LONG_MODE 0x100
/* Present, writable, user, accessed and dirty, so that no run writes to a page table. */
#define TABLE_FLAGS 0x27
#define LARGE_PAGE_FLAGS 0xe7
#define GIGABYTES 8

	.section .multiboot, "a"
	.long MULTIBOOT_MAGIC, 0, -MULTIBOOT_MAGIC

	.text
	.code32
	.globl _start
_start:
	mov $stack_top, %esp
	mov MULTIBOOT_COMMAND_LINE(%ebx), %eax
	mov %eax, bare_command_line
	mov $CR4_SSE, %eax
#ifdef __x86_64__
	or $CR4_PAE, %eax
#endif
	mov %eax, %cr4
#ifdef __x86_64__
	mov $top_table, %eax
	mov %eax, %cr3
	mov $MSR_EFER, %ecx
	mov $EFER_LONG_MODE, %eax
	xor %edx, %edx
	wrmsr
	mov %cr0, %eax
	or $CR0_PAGING, %eax
	mov %eax, %cr0
	lgdt descriptors
	ljmp $8, $1f
	.code64
1:
#endif
	call bare_main
2:	hlt
	jmp 2b

#ifdef __x86_64__
	.data
	.balign 4096
top_table:
	.quad gigabyte_table + TABLE_FLAGS
	.balign 4096
gigabyte_table:
	.set gigabyte, 0
	.rept GIGABYTES
	.quad large_pages + 4096 * gigabyte + TABLE_FLAGS
	.set gigabyte, gigabyte + 1
	.endr
	.balign 4096
large_pages:
	.set frame, 0
	.rept 512 * GIGABYTES
	.quad frame + LARGE_PAGE_FLAGS
	.set frame, frame + 0x200000
	.endr
segments:
	.quad 0, 0x00af9b000000ffff, 0x00cf93000000ffff
descriptors:
	.word descriptors - segments - 1
	.quad segments
#endif

	.bss
	.balign 4096
	.skip 256 * 1024
stack_top:

	.section .note.GNU-stack, "", @progbits
