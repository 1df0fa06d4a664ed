/* The program mutator: sound programs from sound types, and no harm from any others. */
#include <string.h>

#include "check.h"
#include "program.h"

#define ROOM 400
#define MUTANTS 32
#define SOUND_TYPES 4

static const struct horus_operation sound[SOUND_TYPES] = {
	HORUS_OPERATION("make", NULL, 1, HORUS_CHOICE("name", "a", "b", "c")),
	HORUS_OPERATION("turn", NULL, 2, HORUS_RESULT("one", 1), HORUS_FLAGS("how", 2, 1, 256)),
	HORUS_OPERATION("use", NULL, 0, HORUS_RESULT("two", 2), HORUS_BYTES("data", 20)),
	HORUS_OPERATION("idle", NULL, 0, HORUS_NUMBER("long", 8)),
};

static struct horus_operation_type types[SOUND_TYPES];
static struct horus_step steps[HORUS_STEPS_MAX], others[HORUS_STEPS_MAX];

static uint32_t decode(const uint8_t *data, uint32_t size, struct horus_step *into)
{
	return horus_decode_program(types, SOUND_TYPES, data, size, into);
}

static void check_sound(const uint8_t *data, uint32_t size)
{
	uint32_t count = decode(data, size, steps), gone = below(count), made = 0;
	uint8_t shorter[ROOM];
	uint32_t left =
		horus_program_without((struct horus_types){types, SOUND_TYPES},
				      (struct horus_bytes){data, size}, gone, shorter, ROOM);

	CHECK(count && decode(shorter, left, others) == count - 1);
	for (uint32_t place = 0; place < count; place++) {
		const struct horus_field_type *first = &types[steps[place].type].fields[0];
		uint64_t source = steps[place].fields[0].number;
		const struct horus_step *kept = &others[place - (place > gone)];

		CHECK(place == gone || kept->type == steps[place].type);
		if (first->kind == HORUS_FIELD_RESULT) {
			CHECK((source != HORUS_NO_SOURCE) == (made >> first->resource & 1));
			if (place != gone && source != gone && source != HORUS_NO_SOURCE)
				CHECK(kept->fields[0].number == source - (source > gone));
		}
		made |= 1 << types[steps[place].type].makes;
	}
}

static void check_generations(bool is_sound)
{
	HorusBatch *batch = calloc(1, sizeof(*batch) + MUTANTS * ROOM);
	struct horus_havoc havoc = {below(1 << 30), is_sound ? ROOM : 1 + below(ROOM),
				    MUTANTS * ROOM, NULL, 0};
	uint8_t parents[2][ROOM];
	uint32_t sizes[2] = {0, 0}, grown;

	for (int generation = 0; generation < 20; generation++) {
		horus_program_fill(&havoc, batch, (struct horus_types){types, SOUND_TYPES},
				   (struct horus_bytes){parents[0], sizes[0]},
				   (struct horus_bytes){parents[1], sizes[1]}, MUTANTS);
		CHECK(batch->count == MUTANTS);
		for (uint32_t i = 0; i < MUTANTS; i++) {
			const HorusBatchInput *input = &batch->inputs[i];

			CHECK(input->length <= havoc.max_size);
			if (is_sound)
				check_sound(batch->data + input->offset, input->length);
			memcpy(parents[i % 2], batch->data + input->offset, input->length);
			sizes[i % 2] = input->length;
		}
		grown = horus_program_repeat((struct horus_types){types, SOUND_TYPES},
					     (struct horus_bytes){parents[0], sizes[0]}, below(8),
					     below(50), batch->data, havoc.max_size);
		CHECK(grown <= havoc.max_size);
		if (is_sound)
			check_sound(batch->data, grown);
	}
	free(batch);
}

int main(void)
{
	for (int round = 0; round < 100; round++) {
		for (int i = 0; i < SOUND_TYPES; i++)
			types[i] = sound[i].type;
		check_generations(true);
		for (size_t i = 0; i < sizeof(types); i++)
			((uint8_t *)types)[i] = below(3) ? below(7) : below(256);
		check_generations(false);
	}
	return 0;
}
