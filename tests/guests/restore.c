/*
 * Checks at the start of each run that nothing of an earlier one is left, and crashes with the
 * name of whatever is. The first byte of the input then picks what to change.
 */
#include "ports.h"
#include "scenario.h"

#define PAGE 4096
#define ARENA ((volatile uint64_t *)0x1000000)
#define ARENA_PAGES 512
#define PAGE_WORDS (PAGE / 8)
#define SERIAL_FIFO (SERIAL_DATA + 2)
#define SERIAL_SCRATCH (SERIAL_DATA + 7)
#define CMOS_INDEX 0x70
#define CMOS_DATA 0x71
#define FW_CFG_DMA 0x514
#define MSR_FS_BASE 0xc0000100
#define TIMER_VECTOR 32
#define PIT_TICKS_PER_MS 1193
#define REMAPPED 0x4000000
#define OTHER_FRAME 0x6000000

extern uint8_t bare_free_memory[];
static uint64_t first_tsc, gates[2 * (TIMER_VECTOR + 1)];
static volatile uint64_t *large_pages;
static uint8_t code[PAGE] __attribute__((aligned(PAGE))) = {0xb8, 1, 0, 0, 0, 0xc3};

__asm__("wake: iretq");
void wake(void);

static uint64_t pattern(unsigned page)
{
	return page % 3 ? 0x0123456789abcdef * (page + 1) : 0;
}

static uint8_t cmos(uint8_t index)
{
	outb(CMOS_INDEX, index);
	return inb(CMOS_DATA);
}

static void set_up_timer(void)
{
	const struct __attribute__((packed)) {
		uint16_t limit;
		void *base;
	} table = {sizeof(gates) - 1, gates};
	uint64_t handler = (uint64_t)wake;
	static const uint8_t pic_words[] = {TIMER_VECTOR, 4, 3, 0xfe};

	gates[2 * TIMER_VECTOR] =
		(handler & 0xffff) | 8 << 16 | 0x8eull << 40 | handler >> 16 << 48;
	__asm__ volatile("lidt %0" : : "m"(table));
	outb(0x43, 0x30);
	outb(0x20, 0x11);
	for (unsigned i = 0; i < sizeof(pic_words); i++)
		outb(0x21, pic_words[i]);
	/* The APIC passes the PIC's interrupt on. */
	*(volatile uint32_t *)0xfee000f0 = 0x1ff;
	*(volatile uint32_t *)0xfee00350 = 0x700;
}

static void sleep_1_ms(void)
{
	uint64_t start = __builtin_ia32_rdtsc();

	do {
		outb(0x43, 0x30);
		outb(0x40, PIT_TICKS_PER_MS & 0xff);
		outb(0x40, PIT_TICKS_PER_MS >> 8);
		__asm__ volatile("sti; hlt; cli" : : : "memory");
	} while (__builtin_ia32_rdtsc() - start < 900000);
}

void harness_setup(void)
{
	uint64_t *table;

	for (unsigned page = 0; page < ARENA_PAGES; page++)
		if (pattern(page))
			ARENA[page * PAGE_WORDS + page] = pattern(page);
	*(uint64_t *)OTHER_FRAME = 2;
	__asm__ volatile("mov %%cr3, %0" : "=r"(table));
	large_pages = (uint64_t *)(*(uint64_t *)(table[0] & -PAGE) & -PAGE);
	outb(SERIAL_SCRATCH, 0x5a);
	set_up_timer();
	first_tsc = __builtin_ia32_rdtsc();
}

static void check_memory(const uint8_t *data, size_t size)
{
	for (unsigned page = 0; page < ARENA_PAGES; page++)
		if (ARENA[page * PAGE_WORDS + page] != pattern(page))
			bare_crash("RAM");
	if (*(volatile uint64_t *)REMAPPED)
		bare_crash("TLB");
	if (((int (*)(void))code)() != 1)
		bare_crash("code");
	for (size_t i = size; i < 3 * PAGE; i += 61)
		if (data[i])
			bare_crash("payload");
	if (*(uint64_t *)(bare_free_memory + 2 * PAGE) && data[0] != 'C')
		bare_crash("comparison buffer");
}

static void check_machine(void)
{
	uint32_t fs_base;
	uint64_t dr7;

	__asm__ volatile("rdmsr" : "=a"(fs_base) : "c"(MSR_FS_BASE) : "edx");
	__asm__ volatile("mov %%dr7, %0" : "=r"(dr7));
	if (fs_base || dr7 & 0xff)
		bare_crash("CPU");
	if (inb(SERIAL_SCRATCH) != 0x5a || inb(SERIAL_FIFO) & 0xc0 || cmos(0x70))
		bare_crash("device");
}

/* The firmware device writes its signature to RAM by DMA. */
static void write_by_dma(volatile void *target)
{
	volatile struct {
		uint32_t control, length;
		uint64_t address;
	} request = {__builtin_bswap32(0x0a), __builtin_bswap32(8),
		     __builtin_bswap64((uint64_t)target)};

	outl(FW_CFG_DMA, 0);
	outl(FW_CFG_DMA + 4, __builtin_bswap32((uint64_t)&request));
	if (*(volatile uint32_t *)target != *(const uint32_t *)"QEMU")
		bare_crash("the DMA did not happen");
}

static void dirty_pages(const uint8_t *data, size_t size)
{
	for (size_t i = 1; i + 1 < size; i += 2) {
		unsigned page = (data[i] << 8 | data[i + 1]) % ARENA_PAGES;

		if (data[i] & 0x80)
			write_by_dma(&ARENA[page * PAGE_WORDS + page]);
		else
			ARENA[page * PAGE_WORDS + page] += 1 + i;
	}
}

/* Leaves the page table as it was, but not the TLB. */
static void remap_briefly(void)
{
	uint64_t entry = large_pages[REMAPPED >> 21];

	large_pages[REMAPPED >> 21] = entry - REMAPPED + OTHER_FRAME;
	__asm__ volatile("invlpg %0" : : "m"(*(char *)REMAPPED) : "memory");
	if (*(volatile uint64_t *)REMAPPED != 2)
		bare_crash("the remapping did not happen");
	large_pages[REMAPPED >> 21] = entry;
}

static void change_machine(void)
{
	__asm__ volatile("wrmsr" : : "c"(MSR_FS_BASE), "a"(0x1000), "d"(0));
	__asm__ volatile("mov %0, %%dr0; mov %1, %%dr7" : : "r"(check_memory), "r"(0x402ul));
	outb(SERIAL_SCRATCH, 1);
	outb(SERIAL_FIFO, 1);
	outb(CMOS_INDEX, 0x70);
	outb(CMOS_DATA, 1);
}

void harness(const uint8_t *data, size_t size)
{
	uint64_t elapsed = __builtin_ia32_rdtsc() - first_tsc;

	check_memory(data, size);
	check_machine();
	switch (data[0]) {
	case 'd':
		dirty_pages(data, size);
		break;
	case 'r':
		remap_briefly();
		break;
	case 'm':
		change_machine();
		break;
	case 'c':
		code[1] = 2;
		if (((int (*volatile)(void))code)() != 2)
			bare_crash("the new code did not run");
		break;
	case 'w':
		memset((uint8_t *)data, 0xff, 3 * PAGE);
		memset(bare_free_memory, 0xff, 3 * PAGE);
		break;
	case 'x':
		print_hex(((int (*)(void))(data + 1))());
		break;
	case 's':
		sleep_1_ms();
		break;
	case 't':
		sleep_1_ms();
		print_hex(elapsed ^ __builtin_ia32_rdtsc() << 24 ^ (uint64_t)cmos(0) << 56);
		break;
	case 'l':
		for (;;)
			sleep_1_ms();
	case 'L':
		for (;;)
			;
	case 'h':
		__asm__ volatile("cli; hlt");
	}
}
