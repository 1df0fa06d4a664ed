/*
 * A plain Nyx agent in real mode, with a planted crash. It is a boot sector, or with FIRMWARE a
 * whole BIOS.
 */
#define CONFIG 0x9000
#define PAYLOAD 0x20000

.macro nyx number, argument=0
	mov $0x1f, %eax
	mov $\number, %ebx
	mov $\argument, %ecx
	vmcall
.endm

	.code16
start:
	cli
	xor %ax, %ax
	mov %ax, %ds
	nyx 0
	nyx 4
	nyx 35, CONFIG
	movl $0x4178794e, CONFIG + 64
	movl $1, CONFIG + 68
	nyx 36, CONFIG + 64
	nyx 1, PAYLOAD
	mov $PAYLOAD >> 4, %ax
	mov %ax, %ds
	nyx 12
	nyx 0
	cmpb $'!', 4
	jne 1f
	nyx 8
1:	nyx 4
#ifdef FIRMWARE
	.org 0xfff0
	ljmp $0xf000, $0
	.org 0x10000
#else
	.org 510
	.word 0xaa55
#endif
