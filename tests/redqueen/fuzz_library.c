// SPDX-License-Identifier: MIT
/* Feeds the library logs that are drawn from the input, so that they go deep, and then damaged. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bits.h"
#include "redqueen.h"

enum {
	INPUT_MAX = 160,
	RECORDS = 12,
	OPERAND_MAX = 80
};
enum {
	LOG_MAX = RECORDS * (sizeof(struct horus_cmp_record) + 2 * OPERAND_MAX)
};

struct run {
	uint8_t *input;
	uint32_t size;
	uint8_t *records;
	size_t records_size;
};

static uint64_t draw(uint64_t *state)
{
	return mix(mix(0, ++*state), 1);
}

static uint8_t byte_at(const struct run *run, size_t at)
{
	return at < run->size ? run->input[at] : 0;
}

static uint64_t integer_from(const struct run *run, uint64_t *state, unsigned width)
{
	static const int bases[] = {8, 10, 16};
	size_t at = draw(state) % (run->size + 1);
	uint64_t choice = draw(state), key = draw(state), value;
	uint8_t bytes[9] = {0};

	for (int i = 0; i < 8; i++)
		bytes[i] = byte_at(run, at + i);
	value = load(bytes, 1 + choice / 16 % width, choice & 8);
	switch (choice % 8) {
	case 0:
		return strtoll((char *)bytes, NULL, bases[key % 3]);
	case 1:
		return value ^ key;
	case 2:
		return choice & 256 ? value + key : key - value;
	case 3:
		return run->size - key % 4;
	case 4:
		return low_bytes(key, 1 + choice / 16 % 8);
	default:
		return value;
	}
}

static void memory_from(const struct run *run, uint64_t *state, uint8_t *out, size_t size)
{
	size_t at = draw(state) % (run->size + 1), choice = draw(state) % 7;

	for (size_t i = 0; i < size; i++) {
		uint8_t byte = byte_at(run, at + i), wide = i % 2 ? 0 : byte_at(run, at + i / 2);
		uint8_t forms[] = {
			byte,	  byte_at(run, at + 2 * i), wide, byte | 0x20, byte ^ 0x55,
			byte + 3, "keyword"[i % 8]};

		out[i] = forms[choice];
	}
}

/* Plays a target: the same `state` makes the same choices for any input. */
static void make_log(struct run *run, uint64_t state)
{
	uint8_t log[LOG_MAX] = {0};
	size_t used = 0;

	for (int i = 0; i < RECORDS; i++) {
		struct horus_cmp_record record = {.site = draw(&state) % 8};
		uint8_t *head = log + used;

		record.kind = 1 + draw(&state) % HORUS_CMP_MEMORY;
		record.flags = draw(&state) % 2;
		used += sizeof(record);
		if (record.kind == HORUS_CMP_MEMORY) {
			record.left = 1 + draw(&state) % OPERAND_MAX;
			record.right = 1 + draw(&state) % OPERAND_MAX;
			record.length_hint = draw(&state) % 2 ? draw(&state) % 100 : 0;
			memory_from(run, &state, log + used, record.left);
			memory_from(run, &state, log + used + record.left, record.right);
			used += (record.left + record.right + 7) / 8 * 8;
		} else {
			record.width = 1 + draw(&state) % 8;
			record.left = integer_from(run, &state, record.width);
			record.right = draw(&state) % 8 ? integer_from(run, &state, record.width)
							: record.left;
		}
		memcpy(head, &record, sizeof(record));
	}
	/* Of the exact size, so that the sanitizer sees a read past the end. */
	run->records_size = draw(&state) % 8 ? used : draw(&state) % used;
	run->records = memcpy(malloc(run->records_size), log, run->records_size);
}

static void damage(struct run *run, uint64_t *state)
{
	for (int hits = draw(state) % 2 * 6; hits && run->records_size; hits--) {
		size_t at = draw(state) % run->records_size;

		run->records[at] = draw(state);
	}
}

static unsigned check_analysis(const struct rq_request *request)
{
	struct rq_result *result = rq_analyse(request);
	unsigned encodings = 0;

	assert(result->candidate_count <= request->max_candidates);
	for (uint32_t i = 0; i < result->candidate_count; i++) {
		const struct rq_candidate *candidate = &result->candidates[i];

		assert(candidate->offset + candidate->removed <= request->size);
		assert(request->size - candidate->removed + candidate->size <= request->max_size);
		assert(candidate->comparison < request->log->count);
		assert(!i || candidate->rank >= candidate[-1].rank);
		encodings |= 1u << candidate->encoding;
	}
	rq_result_free(result);
	return encodings;
}

static unsigned fuzz_once(uint64_t state)
{
	static struct rq_sightings sightings;
	static const char text[] = "0123456789-aAfFzZ ";
	uint32_t size = draw(&state) % INPUT_MAX;
	uint64_t target = draw(&state), style = draw(&state);
	struct rq_checksum suspects[8];
	struct rq_approach approaches[4];
	struct rq_log *logs[2];
	struct run runs[2];
	unsigned encodings;

	for (int i = 0; i < 2; i++)
		runs[i] = (struct run){.input = malloc(size), .size = size};
	for (uint32_t i = 0; i < size; i++)
		runs[0].input[i] =
			style % 2 ? text[draw(&state) % sizeof(text)] : (char)draw(&state);
	memcpy(runs[1].input, runs[0].input, size);
	rq_paint(runs[1].input, runs[0].input, size, style / 2 % 4, state);
	for (int i = 0; i < 2; i++) {
		make_log(&runs[i], target);
		damage(&runs[i], &state);
		logs[i] = rq_log_read(runs[i].records, runs[i].records_size);
	}
	encodings = check_analysis(&(struct rq_request){
		.input = runs[0].input,
		.reference = runs[1].input,
		.size = size,
		.log = logs[0],
		.reference_log = logs[1],
		.earlier_log = rq_log_has_news(logs[0], logs[1]) && style % 5 == 0 ? logs[1] : NULL,
		.sightings = style % 3 ? NULL : &sightings,
		.max_size = size + draw(&state) % 200,
		.max_candidates = draw(&state) % 128,
	});
	for (size_t i = rq_approaches(logs[0], logs[1], approaches, 4); i--;)
		assert(approaches[i].after < approaches[i].before);
	assert(!rq_approaches(logs[0], logs[0], approaches, 4));
	rq_repair(suspects, rq_checksum_suspects(logs[0], runs[0].input, size, suspects, 8),
		  runs[1].records, runs[1].records_size, runs[1].input, size);
	for (int i = 0; i < 2; i++) {
		rq_log_free(logs[i]);
		free(runs[i].input);
		free(runs[i].records);
	}
	return encodings;
}

int main(int argc, char **argv)
{
	unsigned missing = (2u << RQ_INPUT_LENGTH) - (1u << RQ_LITTLE_ENDIAN);

	assert(argc == 2);
	for (long round = atol(argv[1]); round > 0; round--)
		missing &= ~fuzz_once(mix(round, round));
	printf("encodings never reached: %x\n", missing);
	return 0;
}
