/* Page walks and registration, on fake RAM with a hole below 4 GiB and more RAM above. */
#include "check.h"
#include "registration.h"

#define PAGE 4096ull
#define LOW_PAGES 256
#define HIGH_PAGES 256
#define HIGH (1ull << 32)
#define TABLE_PAGES 64
#define WINDOW_PAGES 48
#define UNMAPPED UINT64_MAX

static uint8_t ram[(LOW_PAGES + HIGH_PAGES) * PAGE];
static unsigned tables_used;

static const struct mode {
	uint64_t cr4, efer;
	unsigned levels, bits, entry_size, address_bits;
} modes[] = {
	{1 << 4, 0, 2, 10, 4, 32},
	{1 << 5, 0, 3, 9, 8, 32},
	{1 << 5, 1 << 10, 4, 9, 8, 48},
	{1 << 5 | 1 << 12, 1 << 10, 5, 9, 8, 57},
};

static uint8_t *at(uint64_t physical)
{
	if (physical < LOW_PAGES * PAGE)
		return ram + physical;
	return physical - HIGH < HIGH_PAGES * PAGE ? ram + LOW_PAGES * PAGE + physical - HIGH
						   : NULL;
}

static const uint8_t *peek(void *opaque, uint64_t physical, bool *is_ram)
{
	(void)opaque;
	*is_ram = true;
	return at(physical);
}

static void poke(void *opaque, uint64_t physical, const void *data, size_t length)
{
	(void)opaque;
	CHECK(physical % PAGE + length <= PAGE);
	memcpy(at(physical), data, length);
}

static HorusGuest empty_guest(const struct mode *mode)
{
	memset(ram, 0, TABLE_PAGES * PAGE);
	tables_used = 1;
	return (HorusGuest){1u << 31, 0x18, mode->cr4, mode->efer, peek, poke, NULL};
}

/* With `leaf_level` above 1, a large page. */
static void map(const struct mode *mode, uint64_t address, uint64_t physical, unsigned leaf_level)
{
	uint64_t table = 0;

	for (unsigned level = mode->levels; level >= leaf_level; level--) {
		uint64_t index =
			address >> (12 + (level - 1) * mode->bits) & ((1 << mode->bits) - 1);
		uint8_t *slot = at(table + index * mode->entry_size);
		uint64_t entry = 0;

		memcpy(&entry, slot, mode->entry_size);
		if (level == leaf_level)
			/* With the no-execute, PAT and software bits that are no part of a frame.
			 */
			entry = physical | 1ull << 63 | 0xe01 | (level > 1 ? 0x1080 : 0x80);
		else if (!entry)
			entry = tables_used++ * PAGE | 1;
		memcpy(slot, &entry, mode->entry_size);
		table = entry & -PAGE;
	}
}

static uint64_t any_address(const struct mode *mode)
{
	unsigned unused = 64 - mode->address_bits;

	return mode->efer ? (uint64_t)((int64_t)(any_word() << unused) >> unused)
			  : (uint32_t)any_word();
}

static void check_large_page(const struct mode *mode)
{
	HorusGuest guest = empty_guest(mode);
	unsigned level = 2 + (mode->efer && below(2));
	uint64_t size = PAGE << (level - 1) * mode->bits;
	uint64_t address = any_address(mode), frame = below(4) * size, physical;

	map(mode, address, frame, level);
	CHECK(horus_translate(&guest, address, &physical) && physical == frame + address % size);
	CHECK(!horus_translate(&guest, address ^ size, &physical));
	CHECK(!horus_translate(&guest, address ^ 1ull << 62, &physical));
}

/* Runs of neighbours, and now and then a hole, a page that is not RAM or one mapped twice. */
static uint64_t map_window(const struct mode *mode, uint64_t *frames)
{
	uint64_t window =
		(any_address(mode) & -(1ull << 24)) + (1 << 22) - below(WINDOW_PAGES) * PAGE;
	uint64_t next = (mode->entry_size == 8 && below(2) ? HIGH : 0) + TABLE_PAGES * PAGE;

	for (unsigned page = 0; page < WINDOW_PAGES; page++) {
		unsigned fault = below(150);

		next += PAGE * (below(3) ? 1 : 1 + below(3));
		frames[page] = fault == 0 ? UNMAPPED : fault == 1 ? 0xe0000000 : next;
		if (fault == 2 && page)
			frames[page] = frames[below(page)];
		if (frames[page] != UNMAPPED)
			map(mode, window + page * PAGE, frames[page], 1);
	}
	return window;
}

static void check_copy(const HorusGuest *guest, uint64_t window, const uint64_t *frames)
{
	size_t start = below(WINDOW_PAGES * PAGE / 2), length = 1 + below(3 * PAGE);
	uint8_t *written = random_bytes(length), *read = malloc(length);
	bool present = true;

	for (size_t page = start / PAGE; page <= (start + length - 1) / PAGE; page++) {
		present &= at(frames[page]) != NULL;
		for (size_t other = start / PAGE; other < page; other++)
			if (frames[other] == frames[page])
				length = page * PAGE - start;
	}
	if (present) {
		CHECK(horus_guest_write(guest, window + start, written, length));
		for (size_t i = 0; i < length; i++)
			CHECK(*at(frames[(start + i) / PAGE] + (start + i) % PAGE) == written[i]);
		CHECK(horus_guest_read(guest, window + start, read, length));
		CHECK(!memcmp(read, written, length));
	}
	CHECK(!horus_guest_read(guest, window + WINDOW_PAGES * PAGE - 1, (uint8_t[2]){0}, 2));
	free(written);
	free(read);
}

static enum horus_status expected_status(const uint64_t *frames, unsigned first, unsigned count)
{
	for (unsigned page = first; page < first + count; page++) {
		if (!at(frames[page]))
			return frames[page] == UNMAPPED ? HORUS_UNMAPPED : HORUS_NOT_RAM;
		for (unsigned other = first; other < page; other++)
			if (frames[other] == frames[page])
				return HORUS_OVERLAPPING;
	}
	return HORUS_ACCEPTED;
}

/* The same region is registered again and again, so each must replace the last. */
static void check_regions(const HorusGuest *guest, uint64_t window, const uint64_t *frames)
{
	static HorusLayout layout;
	HorusRefusal refusal = {0};

	layout.chunk_count = layout.area_count = 0;
	for (int round = 0; round < 4 && !refusal.status; round++) {
		unsigned first = below(WINDOW_PAGES), count = 1 + below(WINDOW_PAGES - first);
		struct horus_region_request region = {3, 5, window + first * PAGE, count * PAGE};
		bool accepted = horus_add_region(&layout, guest, &region, &refusal);
		unsigned page = first;

		CHECK(refusal.status == expected_status(frames, first, count));
		CHECK(accepted == !refusal.status && layout.chunk_count == 1);
		for (uint32_t i = 0; accepted && i < layout.area_count; i++) {
			const ContiguousArea *area = &layout.areas[i];

			CHECK(!i || area[-1].physical + area[-1].length != area->physical);
			for (uint64_t offset = 0; offset < area->length; offset += PAGE)
				CHECK(frames[page++] == area->physical + offset);
		}
		CHECK(!accepted || page == first + count);
	}
}

/* Whatever the request and the page tables hold, the layout stays within its bounds. */
static void check_garbage(const struct mode *mode)
{
	static HorusLayout layout;
	HorusGuest guest = empty_guest(mode);
	struct {
		struct horus_request header;
		struct horus_region_request regions[4];
	} request = {.header = {HORUS_MAGIC, 1, below(6), HORUS_STATUS_UNANSWERED, 0}};
	HorusRefusal refusal;
	uint32_t areas = 0;

	guest.cr0 = below(2) << 31;
	for (int i = 0; i < 4; i++)
		request.regions[i] = (struct horus_region_request){
			1 + below(3), below(2), below(8) ? below(300) * PAGE : any_word() & -PAGE,
			below(8) ? below(8) * PAGE : any_word() >> below(64)};
	for (size_t i = 0; guest.cr0 && i < 8 * PAGE; i += 8)
		memcpy(ram + i, &(uint64_t){below(8) * PAGE | below(256)}, 8);
	memcpy(ram + 20 * PAGE, &request, sizeof(request));
	layout.chunk_count = layout.area_count = 0;
	if (!horus_register(&layout, &guest, 20 * PAGE, sizeof(request), PAGE, &refusal)) {
		CHECK(refusal.status && strstr(refusal.message, "refused: "));
		return;
	}
	for (uint32_t i = 0; i < layout.chunk_count; areas += layout.chunks[i++].area_count)
		CHECK(layout.chunks[i].first_area == areas);
	CHECK(areas == layout.area_count);
}

int main(void)
{
	for (int round = 0; round < 2000; round++) {
		const struct mode *mode = &modes[round % 4];
		HorusGuest guest = empty_guest(mode);
		uint64_t frames[WINDOW_PAGES];
		uint64_t window = map_window(mode, frames);

		check_copy(&guest, window, frames);
		check_regions(&guest, window, frames);
		check_large_page(mode);
		check_garbage(mode);
	}
	return 0;
}
