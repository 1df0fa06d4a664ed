/* SPDX-License-Identifier: MIT */
#include "tlv_havoc.h"

#include <ctype.h>
#include <string.h>

#include "bits.h"
#include "fields.h"
#include "filling.h"
#include "random.h"

#define DONORS_LOOKED_AT 8
#define TEXTS_LOOKED_AT 16
#define COPIED_BYTES_MAX 1024

typedef const struct horus_tlv_record Record;

struct mutant {
	struct horus_havoc *havoc;
	const struct horus_tlv *input;
	const struct horus_tlv *partner;
	uint8_t *data;
	uint32_t size;
};

static uint32_t below(struct mutant *m, uint32_t limit)
{
	return random_below(&m->havoc->random, limit);
}

static Record *any_record(struct mutant *m, const struct horus_tlv *tlv)
{
	return &tlv->records[below(m, tlv->count)];
}

static const struct horus_tlv *input_or_partner(struct mutant *m)
{
	return m->partner->count && below(m, 2) ? m->partner : m->input;
}

static Record *parent_of(const struct mutant *m, Record *record)
{
	return record->parent == HORUS_TLV_NO_PARENT ? NULL : &m->input->records[record->parent];
}

/* Gives the `old` bytes at `at` another size, zeroed. False if there is no room for that. */
static bool resize(struct mutant *m, uint32_t at, uint32_t old, uint32_t size)
{
	if (size > m->havoc->max_size - (m->size - old))
		return false;
	if (size != old)
		memmove(m->data + at + size, m->data + at + old, m->size - at - old);
	memset(m->data + at, 0, size);
	m->size += size - old;
	return true;
}

static bool set_length(struct mutant *m, Record *record, uint32_t value_size)
{
	const struct horus_tlv_style *style = record->style;
	uint32_t at = record->start + style->length_at, width = style->width;

	if (!width) {
		bool is_long = value_size >= 128;

		width = unsigned_size(value_size);
		if (!resize(m, at, record->value - at, is_long + width))
			return false;
		m->data[at] = 128 + width;
		at += is_long;
	}
	store(m->data + at, value_size + style->counts_header * style->header, width,
	      style->big_endian);
	return true;
}

/* From the inside out, as all that the mutant has grown by lies within each next record. */
static void correct_lengths(struct mutant *m, Record *record)
{
	for (; record && m->size != m->input->size; record = parent_of(m, record)) {
		uint32_t end = record->end + m->size - m->input->size;
		uint32_t padding = (record->start - end) % record->style->align;

		if (!resize(m, end, record->next - record->end, padding) ||
		    !set_length(m, record, end - record->value))
			return;
	}
}

/* If there is one at hand, a record of the same style that starts like `place`. */
static struct horus_bytes donor_for(struct mutant *m, Record *place)
{
	const struct horus_tlv *from = input_or_partner(m);
	bool wants_same_type = place->style->length_at && below(m, 4);
	Record *donor = NULL;

	for (int i = 0; i < DONORS_LOOKED_AT; i++) {
		donor = any_record(m, from);
		if (donor->style == place->style &&
		    (!wants_same_type || from->data[donor->start] == m->input->data[place->start]))
			break;
	}
	return (struct horus_bytes){from->data + donor->start, donor->next - donor->start};
}

/* Puts `piece` in place of the bytes from `start` to `end`, which `owner` holds. */
static void splice(struct mutant *m, Record *owner, uint32_t start, uint32_t end,
		   struct horus_bytes piece)
{
	if (!resize(m, start, end - start, piece.size))
		return;
	memcpy(m->data + start, piece.data, piece.size);
	correct_lengths(m, owner);
}

static void drop(struct mutant *m, Record *record)
{
	splice(m, parent_of(m, record), record->start, record->next,
	       (struct horus_bytes){m->input->data, 0});
}

static void replace(struct mutant *m, Record *record)
{
	splice(m, parent_of(m, record), record->start, record->next, donor_for(m, record));
}

static void add_beside(struct mutant *m, Record *record)
{
	uint32_t at = below(m, 2) ? record->start : record->next;

	splice(m, parent_of(m, record), at, at, donor_for(m, record));
}

static void nest(struct mutant *m, Record *record)
{
	splice(m, record, below(m, 2) ? record->value : record->end, record->end,
	       donor_for(m, record));
}

/* Types are mostly small numbers, in the header's bytes that are not the length. */
static void change_type(struct mutant *m, const struct horus_tlv_style *style, uint32_t start)
{
	uint32_t at = start + (style->length_at ? (style->length_at - 1) * style->big_endian
						: style->width);

	if (at < m->size)
		m->data[at] = below(m, 16 << below(m, 5));
}

static void add_other_type(struct mutant *m, Record *record)
{
	struct horus_bytes copy = {m->input->data + record->start, record->next - record->start};

	change_type(m, record->style, record->start);
	splice(m, parent_of(m, record), record->start, record->start, copy);
}

static void set_number(struct mutant *m, uint32_t at, uint32_t size)
{
	uint32_t width = size <= 8 && below(m, 4) ? size : smaller(1 << below(m, 4), size);

	if (width)
		store(m->data + at + width * below(m, size / width),
		      horus_likely_number(&m->havoc->random, width), width, below(m, 2));
}

static void change_number(struct mutant *m, Record *record)
{
	set_number(m, record->value, record->end - record->value);
}

/* One of a type that the corpus may not have yet, at the end of `owner`. */
static void add_new(struct mutant *m, Record *owner)
{
	static const uint8_t sizes[] = {0, 1, 2, 4, 4, 4, 4, 8, 8, 12, 16, 24, 32, 48, 64, 120};
	const struct horus_tlv *from = input_or_partner(m);
	Record *model = any_record(m, from);
	const struct horus_tlv_style *style = model->style;
	uint32_t size = sizes[below(m, sizeof(sizes))], start = owner->end;
	Record added = {style, .start = start, .value = start + style->header};

	if (!resize(m, start, 0, (style->header + size + style->align - 1) & -style->align))
		return;
	memcpy(m->data + start, from->data + model->start, style->header);
	change_type(m, style, start);
	set_length(m, &added, size);
	if (below(m, 2))
		set_number(m, added.value, size);
	correct_lengths(m, owner);
}

/* What a parser reads without looking at the length then lies outside. */
static void cut_value(struct mutant *m, Record *record)
{
	uint32_t size = record->end - record->value,
		 part = below(m, smaller(size, 1 << below(m, 9)));

	splice(m, record, record->value + (below(m, 2) || !size ? part : size - 1 - part),
	       record->end, (struct horus_bytes){m->input->data, 0});
}

static bool is_text(const uint8_t *data, uint32_t size)
{
	return size > 1 && isprint(data[0]) && isprint(data[1]);
}

/* A name gets another from the dictionary, and keeps its terminator. */
static void set_token(struct mutant *m, Record *record)
{
	struct horus_bytes token = {m->input->data, 0};
	bool is_terminated;

	for (int i = 0;
	     i < TEXTS_LOOKED_AT && !is_text(m->data + record->value, record->end - record->value);
	     i++)
		record = any_record(m, m->input);
	for (int i = 0;
	     i < TEXTS_LOOKED_AT && m->havoc->token_count && !is_text(token.data, token.size); i++)
		token = m->havoc->tokens[below(m, m->havoc->token_count)];
	is_terminated = record->end > record->value && !m->data[record->end - 1];
	splice(m, record, record->value, record->end - is_terminated, token);
}

static void change_value(struct mutant *m, Record *record)
{
	uint32_t tail = m->size - record->end, room = m->havoc->max_size - record->value - tail;
	uint32_t size = record->end - record->value;
	uint8_t *value = m->data + record->value;

	for (uint32_t left = 1 << below(m, 3); left && room; left--)
		size = horus_havoc_change(m->havoc, value, larger(size, 1), room);
	memcpy(value + size, m->input->data + record->end, tail);
	m->size = record->value + size + tail;
	correct_lengths(m, record);
}

static void repeat(struct mutant *m, Record *owner, uint32_t at, uint32_t size, uint32_t times)
{
	if ((uint64_t)size * times > m->havoc->max_size || !resize(m, at, 0, size * times))
		return;
	for (uint32_t i = 0; i < times; i++)
		memcpy(m->data + at + i * size, m->input->data + at, size);
	correct_lengths(m, owner);
}

/* One more than an array of them is likely to hold. */
static void add_copies(struct mutant *m, Record *record)
{
	uint32_t size = record->next - record->start;

	repeat(m, parent_of(m, record), record->start, size,
	       smaller(2 << below(m, 8), 1 + COPIED_BYTES_MAX / size));
}

static void (*const mutations[])(struct mutant *m, Record *record) = {
	drop,		replace,       replace,	  add_beside,	nest,
	add_other_type, add_new,       add_new,	  change_value, change_value,
	change_number,	change_number, cut_value, set_token,	add_copies,
};

void horus_tlv_fill(struct horus_havoc *havoc, HorusBatch *batch, const struct horus_tlv *input,
		    const struct horus_tlv *partner, uint32_t count)
{
	uint32_t used = 0;

	batch->next = batch->count = 0;
	while (horus_batch_has_room(batch, count, havoc->batch_bytes - used, havoc->max_size)) {
		struct mutant m = {havoc, input, partner, batch->data + used, input->size};

		memcpy(m.data, input->data, m.size);
		mutations[below(&m, sizeof(mutations) / sizeof(*mutations))](&m,
									     any_record(&m, input));
		used = horus_batch_add(batch, used, m.size);
	}
}

static bool has_children(const struct mutant *m, Record *record)
{
	return record + 1 < m->input->records + m->input->count &&
	       parent_of(m, record + 1) == record;
}

uint32_t horus_tlv_grow(const struct horus_tlv *input, uint64_t choice, uint32_t amount,
			uint8_t *out, uint32_t room)
{
	struct horus_havoc havoc = {.random = choice, .max_size = room};
	struct mutant m = {&havoc, input, input, out, input->size};
	Record *record = any_record(&m, input);

	memcpy(out, input->data, m.size);
	/* In the middle, so that a string keeps its terminator. */
	if (record->end > record->value && !has_children(&m, record) && below(&m, 2))
		repeat(&m, record, record->value + (record->end - record->value - 1) / 2, 1,
		       amount);
	else
		repeat(&m, parent_of(&m, record), record->start, record->next - record->start,
		       amount);
	return m.size;
}
