/* SPDX-License-Identifier: MIT */
#include "tlv.h"

#include "bits.h"
#include "random.h"

enum {
	DEPTH_MAX = 24,
	ZERO_BITS = 2,
	DOUBT_BITS_MIN = 2,
	DOUBT_BITS_MAX = 14,
	HEADERS_READ_MAX = 1 << 16,
	/* How many other bytes may come before a chain: in the input, and in a record. */
	PREAMBLE_MAX = 1024,
	INNER_PREAMBLE_MAX = 80,
};

/* clang-format off */
static const struct horus_tlv_style styles[] = {
	/* at, width, header, align, big_endian, counts_header */
	{1, 0, 2, 1, true, false},
	{0, 4, 4, 4, false, true},
	{0, 4, 4, 1, false, true},
	{0, 4, 4, 1, false, false},
	{4, 4, 8, 1, false, true},
	{4, 4, 8, 1, false, false},
	{0, 4, 4, 1, true, true},
	{0, 4, 4, 1, true, false},
	{4, 4, 8, 1, true, false},
	{0, 2, 4, 4, false, true},
	{2, 2, 4, 1, false, true},
	{2, 2, 4, 1, false, false},
	{2, 2, 4, 4, true, true},
	{2, 2, 4, 1, true, false},
	{1, 1, 2, 1, false, false},
	{1, 1, 2, 1, false, true},
	{0, 1, 2, 1, false, true},
};
/* clang-format on */

struct search {
	struct horus_tlv *tlv;
	uint64_t *random;
	uint32_t headers_left;
};

static unsigned bit_length(uint32_t value)
{
	return 32 - __builtin_clz(value | 1);
}

/* Completes a record that has a style and a start. Returns the bits of its length, or 0. */
static unsigned read_record(struct search *search, struct horus_tlv_record *record, uint32_t limit)
{
	const struct horus_tlv_style *style = record->style;
	const uint8_t *start = search->tlv->data + record->start, *field = start + style->length_at;
	uint32_t room = limit - record->start, header = style->header;
	unsigned width = larger(style->width, 1), extra = 0;
	uint64_t length, size;

	if (!search->headers_left || room < header)
		return 0;
	search->headers_left--;
	if (!style->width && *field >= 128) {
		header += extra = width = *field++ - 128;
		if (!width || width > 4 || room < header)
			return 0;
	}
	length = load(field, width, style->big_endian);
	size = length + (style->counts_header ? 0 : header);
	if (size < header || size > room || !load(start, header, false))
		return 0;
	record->value = record->start + header;
	record->end = record->start + size;
	record->next = record->start + smaller((size + style->align - 1) & -style->align, room);
	/* Zeros are common, so the leading ones say little. */
	return ZERO_BITS * width + (8 - ZERO_BITS) * unsigned_size(length) + 8 * !!extra;
}

/*
 * Appends `record` and those that follow it. Returns how unlikely they are to fit by chance, in
 * bits: a length has only to stay in range, but the last must hit the limit.
 */
static unsigned read_chain(struct search *search, struct horus_tlv_record record, uint32_t limit)
{
	struct horus_tlv *tlv = search->tlv;
	unsigned evidence = 0, bits;

	while (tlv->count < HORUS_TLV_RECORDS_MAX && (bits = read_record(search, &record, limit))) {
		unsigned slack = record.next == limit ? 0 : bit_length(limit - record.start);

		if (record.end > record.value && bits > slack)
			evidence += bits - slack;
		tlv->records[tlv->count++] = record;
		record.start = record.next;
	}
	return evidence;
}

static void find_children(struct search *search, uint32_t parent, unsigned depth);

/* Keeps the chain at `first`, with its descendants, if it is believable. Returns where it ends. */
static uint32_t try_chain(struct search *search, struct horus_tlv_record first, uint32_t limit,
			  unsigned evidence_wanted, unsigned depth)
{
	struct horus_tlv *tlv = search->tlv;
	uint32_t before = tlv->count;
	unsigned evidence = read_chain(search, first, limit);
	uint32_t after = tlv->count, end = after > before ? tlv->records[after - 1].next : 0;

	/* Other bytes may follow the outermost records, if those prove to have children. */
	if (evidence >= evidence_wanted && (end == limit || !depth)) {
		for (uint32_t i = before; i < after && depth < DEPTH_MAX; i++)
			find_children(search, i, depth + 1);
		if (end == limit || tlv->count > after + 1)
			return end;
	}
	tlv->count = before;
	return 0;
}

/* Each further place that is tried makes a chance fit likelier. */
static uint32_t try_styles(struct search *search, struct horus_tlv_record first, uint32_t limit,
			   uint32_t skipped, unsigned depth)
{
	uint32_t doubt = DOUBT_BITS_MIN + bit_length(skipped), end = 0;

	doubt += random_below(search->random, DOUBT_BITS_MAX - DOUBT_BITS_MIN + 1);
	for (size_t i = 0; !end && i < sizeof(styles) / sizeof(*styles); i++) {
		first.style = &styles[i];
		end = try_chain(search, first, limit, doubt, depth);
	}
	return end;
}

static void find_children(struct search *search, uint32_t parent, unsigned depth)
{
	const struct horus_tlv_record *outer = &search->tlv->records[parent];
	struct horus_tlv_record first = {outer->style, .start = outer->value, .parent = parent};

	for (uint32_t skipped = 0; skipped <= INNER_PREAMBLE_MAX && first.start < outer->end;
	     skipped++, first.start += outer->style->align) {
		if ((skipped <= 1 && try_chain(search, first, outer->end, 1, depth)) ||
		    try_styles(search, first, outer->end, skipped, depth))
			return;
	}
}

void horus_tlv_find(struct horus_tlv *tlv, const uint8_t *data, uint32_t size, uint64_t *random)
{
	struct search search = {tlv, random, HEADERS_READ_MAX};
	struct horus_tlv_record first = {.parent = HORUS_TLV_NO_PARENT};

	tlv->data = data;
	tlv->size = size;
	tlv->count = 0;
	for (uint32_t skipped = 0; skipped <= PREAMBLE_MAX && first.start < size; skipped++)
		first.start = larger(try_styles(&search, first, size, skipped, 0), first.start + 1);
}
