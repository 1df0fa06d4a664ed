/*
 * A 32-bit guest that runs under each paging mode, with its buffers scattered in physical memory
 * and each structure across a page edge. It prints its input and compares the first word.
 * PORT makes it call by port, USER from ring 3, and HIGH puts the buffers above 4 GiB.
 */
#include "scenario.h"

#define PAGE 4096
#define WINDOW 0x40000000u
#define WINDOW_PAGES 64
#define PAYLOAD_PAGES 32
#define COMPARISON_PAGES 4
#define ANYONE 7
#define LARGE 0x80

#ifdef PORT
#define call(number, argument) nyx_port_call(number, (unsigned long)(argument))
#else
#define call(number, argument) nyx_vmcall(number, (unsigned long)(argument))
#endif

#ifdef HIGH
#define FRAMES 0x140000000ull
#else
#define FRAMES 0x2000000ull
#endif

static uint8_t *window = (uint8_t *)WINDOW;
static uint64_t tables[6][512] __attribute__((aligned(PAGE)));

/* Pairs of neighbours, in descending order with holes between. */
static uint64_t frame_of(unsigned page)
{
	return FRAMES + (3 * (WINDOW_PAGES - page / 2) + page % 2) * PAGE;
}

static uint64_t table(unsigned number)
{
	return (unsigned long)tables[number] | ANYONE;
}

static void start_paging(void *root, unsigned long cr4, bool long_mode)
{
	unsigned long cr0;

	__asm__ volatile("mov %0, %%cr4; mov %1, %%cr3" : : "r"(cr4 | 0x600), "r"(root) : "memory");
	__asm__ volatile("wrmsr" : : "c"(0xc0000080), "a"(long_mode << 8), "d"(0));
	__asm__ volatile("mov %%cr0, %0; bts $31, %0; mov %0, %%cr0"
			 : "=r"(cr0)
			 :
			 : "memory", "cc");
}

static void page_with_two_levels(void)
{
	uint32_t *directory = (uint32_t *)tables[0], *pages = (uint32_t *)tables[1];

	directory[0] = ANYONE | LARGE;
	directory[WINDOW >> 22] = table(1);
	for (unsigned page = 0; page < WINDOW_PAGES; page++)
		pages[page] = frame_of(page) | ANYONE;
	start_paging(directory, 1 << 4, false);
}

static void page_with_wide_entries(int levels)
{
	for (unsigned page = 0; page < WINDOW_PAGES; page++)
		tables[0][page] = frame_of(page) | ANYONE;
	tables[1][0] = table(0);
	tables[2][0] = ANYONE | LARGE;
	tables[3][0] = table(2) & (levels == 3 ? ~6ull : ~0ull);
	tables[3][1] = table(1) & (levels == 3 ? ~6ull : ~0ull);
	tables[4][0] = table(3);
	tables[5][0] = table(4);
	start_paging(tables[levels], 1 << 5 | (levels == 5) << 12, levels > 3);
}

static void enter_ring_3(void)
{
	static const uint64_t segments[] = {0, 0x00cffb000000ffff, 0x00cff3000000ffff};
	const struct __attribute__((packed)) {
		uint16_t limit;
		const void *base;
	} table = {sizeof(segments) - 1, segments};

	__asm__ volatile("lgdt %0; mov $0x13, %%eax; mov %%eax, %%ds; mov %%eax, %%es;"
			 "mov %%esp, %%ecx; push %%eax; push %%ecx; pushf; push $0xb; push $1f;"
			 "iret; 1:"
			 :
			 : "m"(table)
			 : "eax", "ecx", "memory", "cc");
}

/* A copy whose first three bytes end a page. */
static void *straddling(unsigned slot, const void *data, size_t size)
{
	return memcpy(window + (PAYLOAD_PAGES + COMPARISON_PAGES + 2 + 2 * slot) * PAGE - 3, data,
		      size);
}

void bare_main(void)
{
	struct nyx_agent_config agent = {.agent_magic = NYX_AGENT_MAGIC, .agent_version = 1};
	struct nyx_host_config host = {0};
	volatile struct nyx_payload *payload;
	void *reply;

	if (scenario("off"))
		window = (uint8_t *)(unsigned long)FRAMES;
	else if (scenario("32"))
		page_with_two_levels();
	else
		page_with_wide_entries(scenario("pae") ? 3 : scenario("4") ? 4 : 5);
#ifdef USER
	enter_ring_3();
#else
	(void)enter_ring_3;
#endif
	payload = (struct nyx_payload *)window;
	call(NYX_ACQUIRE, 0);
	call(NYX_RELEASE, 0);
	reply = straddling(0, &host, sizeof(host));
	call(NYX_GET_HOST_CONFIG, reply);
	memcpy(&host, reply, sizeof(host));
	if (host.host_magic != NYX_HOST_MAGIC || host.payload_buffer_size != PAYLOAD_PAGES * PAGE)
		call(NYX_USER_ABORT, "wrong host config");
	call(NYX_SET_AGENT_CONFIG, straddling(1, &agent, sizeof(agent)));

	struct {
		struct horus_request header;
		struct horus_region_request regions[2];
	} request = {{HORUS_MAGIC, HORUS_VERSION, 2, HORUS_STATUS_UNANSWERED, 0},
		     {{HORUS_REGION_PAYLOAD, 0, (unsigned long)window, PAYLOAD_PAGES * PAGE},
		      {HORUS_REGION_COMPARISONS, 0, (unsigned long)window + PAYLOAD_PAGES * PAGE,
		       COMPARISON_PAGES * PAGE}}};
	reply = straddling(2, &request, sizeof(request));
	struct nyx_dump_file file = {
		(unsigned long)straddling(3, HORUS_REGISTER_NAME, sizeof(HORUS_REGISTER_NAME)),
		(unsigned long)reply, sizeof(request), 0};

	call(NYX_DUMP_FILE, straddling(4, &file, sizeof(file)));
	memcpy(&request, reply, sizeof(request));
	if (request.header.status != HORUS_ACCEPTED)
		call(NYX_GET_PAYLOAD, payload);

	call(NYX_NEXT_PAYLOAD, 0);
	call(NYX_ACQUIRE, 0);
	/* The end of the input, which in a long one lies on another page. */
	call(NYX_PRINTF, straddling(5, (char *)payload->data + payload->size - 8, 9));
	if (*(volatile uint32_t *)payload->data == 0x600df00d)
		call(NYX_PANIC, 0);
	call(NYX_RELEASE, 0);
}
