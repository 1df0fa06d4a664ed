/* SPDX-License-Identifier: MIT */
#include "program.h"

#include "bits.h"
#include "fields.h"
#include "filling.h"
#include "random.h"

#define ARENA_BYTES 65536
#define SPLICED_MAX 8
#define PRODUCERS_DEEP 3

struct program {
	struct horus_step steps[HORUS_STEPS_MAX];
	uint32_t count;
};

struct mutant {
	struct horus_havoc *havoc;
	struct horus_types types;
	const struct program *donor;
	struct program program;
	/* Holds the fields of bytes that have changed. */
	uint8_t arena[ARENA_BYTES];
	uint32_t arena_used;
};

static uint32_t below(struct mutant *m, uint32_t limit)
{
	return random_below(&m->havoc->random, limit);
}

static const struct horus_field_type *field_type(struct horus_types types,
						 const struct horus_step *step, uint32_t field)
{
	return &types.types[step->type].fields[field];
}

static void decode(struct horus_types types, struct horus_bytes input, struct program *program)
{
	program->count = horus_decode_program(types.types, types.count, input.data, input.size,
					      program->steps);
}

/* Leaves out the steps from the first that does not fit. */
static uint32_t encode(struct horus_types types, const struct program *program, uint8_t *out,
		       uint32_t room)
{
	uint32_t size = 0;

	for (uint32_t place = 0; place < program->count && size < room; place++) {
		const struct horus_step *step = &program->steps[place];
		uint32_t at = size;

		out[at++] = step->type;
		for (uint32_t i = 0; i < HORUS_FIELDS_MAX; i++) {
			const struct horus_field_type *type = field_type(types, step, i);
			uint64_t number = step->fields[i].number;
			uint64_t length = type->kind == HORUS_FIELD_BYTES ? number : 0;
			uint32_t width = horus_field_width(type);

			if (at + width + length > room)
				return size;
			if (type->kind == HORUS_FIELD_RESULT)
				number = number < place ? place - number : 0;
			store(out + at, number, width, false);
			if (length)
				memcpy(out + at + width, step->fields[i].data, length);
			at += width + length;
		}
		size = at;
	}
	return size;
}

/* Where the step at `place` lies once the one at `from` has moved to `to`. */
static uint64_t moved(uint64_t place, uint32_t from, uint32_t to)
{
	if (place == from)
		return to;
	return place + (to <= place && place < from) - (from < place && place <= to);
}

/* Every use of a result follows its source. */
static void move_step(struct horus_types types, struct program *program, uint32_t from, uint32_t to)
{
	struct horus_step *steps = program->steps, moving = steps[from];

	if (from < to)
		memmove(&steps[from], &steps[from + 1], (to - from) * sizeof(moving));
	else
		memmove(&steps[to + 1], &steps[to], (from - to) * sizeof(moving));
	steps[to] = moving;
	for (uint32_t place = 0; place < program->count; place++) {
		for (uint32_t i = 0; i < HORUS_FIELDS_MAX; i++) {
			uint64_t *source = &steps[place].fields[i].number;

			if (field_type(types, &steps[place], i)->kind == HORUS_FIELD_RESULT)
				*source = moved(*source, from, to);
		}
	}
}

static void drop_step(struct horus_types types, struct program *program, uint32_t place)
{
	move_step(types, program, place, program->count - 1);
	program->count--;
}

static bool add_step(struct horus_types types, struct program *program,
		     const struct horus_step *step, uint32_t place)
{
	if (program->count == HORUS_STEPS_MAX)
		return false;
	program->steps[program->count++] = *step;
	move_step(types, program, program->count - 1, place);
	return true;
}

static bool makes(const struct mutant *m, uint64_t place, uint32_t before, uint8_t resource)
{
	return place < before && m->types.types[m->program.steps[place].type].makes == resource;
}

/* Each of them is as likely. */
static uint64_t pick_source(struct mutant *m, uint32_t before, uint8_t resource)
{
	uint64_t source = HORUS_NO_SOURCE;

	for (uint32_t place = 0, found = 0; place < before; place++) {
		if (makes(m, place, before, resource) && !below(m, ++found))
			source = place;
	}
	return source;
}

static uint64_t hint(struct mutant *m, const struct horus_field_type *type)
{
	return type->hints[below(m, horus_at_most(type->count, HORUS_HINTS_MAX))];
}

static uint64_t pick_number(struct mutant *m, const struct horus_field_type *type, uint64_t old)
{
	uint32_t width = horus_field_width(type) ?: 1;

	if (type->count && below(m, 8)) {
		if (type->kind != HORUS_FIELD_FLAGS)
			return hint(m, type);
		return below(m, 2) ? old ^ hint(m, type) : hint(m, type) | hint(m, type);
	}
	switch (below(m, 5)) {
	case 0:
		return old ^ 1ull << below(m, 8 * width);
	case 1:
		return old + below(m, 17) - 8;
	case 2:
	case 3:
		return horus_likely_number(&m->havoc->random, width);
	default:
		return random_word(&m->havoc->random) >> below(m, 64);
	}
}

static void change_bytes(struct mutant *m, const struct horus_field_type *type,
			 struct horus_field *field)
{
	uint32_t most = horus_at_most(type->hints[0], ARENA_BYTES - m->arena_used);
	uint8_t *copy = m->arena + m->arena_used;

	if (!below(m, 16)) {
		field->number = 0;
		return;
	}
	if (!most || field->number > most)
		return;
	if (field->number) {
		memcpy(copy, field->data, field->number);
	} else {
		field->number = horus_at_most(4 << below(m, 5), most);
		memset(copy, 0, field->number);
	}
	field->number = horus_havoc_change(m->havoc, copy, field->number, most);
	field->data = copy;
	m->arena_used += field->number;
}

static void change_field(struct mutant *m, uint32_t place, uint32_t index)
{
	struct horus_step *step = &m->program.steps[place];
	const struct horus_field_type *type = field_type(m->types, step, index);
	struct horus_field *field = &step->fields[index];

	if (type->kind == HORUS_FIELD_BYTES)
		change_bytes(m, type, field);
	else if (type->kind == HORUS_FIELD_RESULT)
		field->number = pick_source(m, place, type->resource);
	else if (type->kind == HORUS_FIELD_CHOICE)
		field->number = below(m, type->count);
	else
		field->number = pick_number(m, type, field->number);
}

/* Returns its place, after whatever had to come before it to make its resources. */
static uint32_t insert_new(struct mutant *m, uint32_t type, uint32_t place, unsigned depth)
{
	const struct horus_step step = {.type = type};

	for (uint32_t i = 0; depth && i < HORUS_FIELDS_MAX; i++) {
		const struct horus_field_type *need = field_type(m->types, &step, i);
		uint32_t producer = 0, found = 0;

		if (need->kind != HORUS_FIELD_RESULT ||
		    (pick_source(m, place, need->resource) != HORUS_NO_SOURCE && below(m, 8)))
			continue;
		for (uint32_t other = 0; other < m->types.count; other++) {
			if (m->types.types[other].makes == need->resource && !below(m, ++found))
				producer = other;
		}
		if (found)
			place = horus_at_most(insert_new(m, producer, place, depth - 1) + 1,
					      m->program.count);
	}
	if (add_step(m->types, &m->program, &step, place)) {
		for (uint32_t i = 0; i < HORUS_FIELDS_MAX; i++)
			change_field(m, place, i);
	}
	return place;
}

/* Half of the time at the end, where the program has built up the most state. */
static uint32_t some_gap(struct mutant *m)
{
	return below(m, 2) ? m->program.count : below(m, m->program.count + 1);
}

static void insert(struct mutant *m)
{
	uint32_t place = some_gap(m);

	insert_new(m, below(m, m->types.count), place, PRODUCERS_DEEP);
}

static void delete(struct mutant *m)
{
	drop_step(m->types, &m->program, below(m, m->program.count));
}

static void reorder(struct mutant *m)
{
	uint32_t from = below(m, m->program.count);

	move_step(m->types, &m->program, from, below(m, m->program.count));
}

/* A stretch of the donor's steps keeps the results that it passes within itself. */
static void splice(struct mutant *m)
{
	uint32_t first = below(m, m->donor->count), place = some_gap(m);
	uint32_t count = horus_at_most(1 + below(m, SPLICED_MAX), m->donor->count - first);

	for (uint32_t done = 0; done < count; done++) {
		struct horus_step step = m->donor->steps[first + done];

		for (uint32_t i = 0; i < HORUS_FIELDS_MAX; i++) {
			uint64_t *source = &step.fields[i].number;

			if (field_type(m->types, &step, i)->kind == HORUS_FIELD_RESULT)
				*source = *source - first < done ? *source - first + place
								 : HORUS_NO_SOURCE;
		}
		if (!add_step(m->types, &m->program, &step, place + done))
			return;
	}
}

static void change(struct mutant *m)
{
	uint32_t place = below(m, 2) ? m->program.count - 1 : below(m, m->program.count);
	uint32_t fields = 0;

	while (fields < HORUS_FIELDS_MAX &&
	       field_type(m->types, &m->program.steps[place], fields)->kind)
		fields++;
	change_field(m, place, below(m, fields));
}

/* Finds another source for each use whose own has gone, or now comes after it. */
static void mend(struct mutant *m)
{
	for (uint32_t place = 0; place < m->program.count; place++) {
		const struct horus_step *step = &m->program.steps[place];

		for (uint32_t i = 0; i < HORUS_FIELDS_MAX; i++) {
			const struct horus_field_type *type = field_type(m->types, step, i);

			if (type->kind == HORUS_FIELD_RESULT &&
			    !makes(m, step->fields[i].number, place, type->resource))
				change_field(m, place, i);
		}
	}
}

/* A mutation's weight is how often it is listed. */
static void (*const mutations[])(struct mutant *m) = {
	insert, insert, insert, change, change, change,
	change, splice, splice, delete, delete, reorder,
};

static void mutate(struct mutant *m, uint32_t number)
{
	(void)number;
	for (uint32_t left = 1 << below(m, 3); left || !m->program.count; left -= !!left) {
		if (m->program.count)
			mutations[below(m, sizeof(mutations) / sizeof(*mutations))](m);
		else
			insert(m);
		mend(m);
	}
}

static void extend(struct mutant *m, uint32_t number)
{
	insert_new(m, number % m->types.count, m->program.count, PRODUCERS_DEEP);
	mend(m);
}

static void fill(void (*make)(struct mutant *m, uint32_t number), struct horus_havoc *havoc,
		 HorusBatch *batch, struct horus_types types, struct horus_bytes input,
		 struct horus_bytes partner, uint32_t count)
{
	struct program original, donor;
	struct mutant m;
	uint32_t used = 0;

	m.havoc = havoc;
	m.types = types;
	m.donor = &donor;
	decode(types, input, &original);
	decode(types, partner.size ? partner : input, &donor);
	batch->next = batch->count = 0;
	while (horus_batch_has_room(batch, count, havoc->batch_bytes - used, havoc->max_size)) {
		m.program = original;
		m.arena_used = 0;
		make(&m, batch->count);
		used = horus_batch_add(
			batch, used,
			encode(types, &m.program, batch->data + used, havoc->max_size));
	}
}

void horus_program_fill(struct horus_havoc *havoc, HorusBatch *batch, struct horus_types types,
			struct horus_bytes input, struct horus_bytes partner, uint32_t count)
{
	fill(mutate, havoc, batch, types, input, partner, count);
}

void horus_program_extend(struct horus_havoc *havoc, HorusBatch *batch, struct horus_types types,
			  struct horus_bytes input, uint32_t count)
{
	fill(extend, havoc, batch, types, input, input, count);
}

uint32_t horus_program_without(struct horus_types types, struct horus_bytes input, uint32_t place,
			       uint8_t *out, uint32_t room)
{
	struct program program;

	decode(types, input, &program);
	if (place < program.count)
		drop_step(types, &program, place);
	return encode(types, &program, out, room);
}

uint32_t horus_program_repeat(struct horus_types types, struct horus_bytes input, uint32_t place,
			      uint32_t times, uint8_t *out, uint32_t room)
{
	struct program program;

	decode(types, input, &program);
	while (place < program.count && times &&
	       add_step(types, &program, &program.steps[place], place + 1))
		times--;
	return encode(types, &program, out, room);
}
