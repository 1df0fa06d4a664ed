/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Inputs as programs: sequences of typed operations. The guest declares the types in a stub, and
 * guest and host read an input with the same decoder. See docs/programs.md.
 */
#ifndef HORUS_PROGRAM_H
#define HORUS_PROGRAM_H

#include "horus_stub.h"

enum {
	HORUS_PROGRAM_STUB = 0x474f5250, /* the stub's id */
	HORUS_OPERATION_TYPES_MAX = 256,
	HORUS_STEPS_MAX = 32,
	HORUS_FIELDS_MAX = 6,
	HORUS_HINTS_MAX = 24,
	HORUS_CHOICES_MAX = 12,
	HORUS_CHOICE_BYTES = 32,
	HORUS_NO_SOURCE = 0xffff,
};

enum horus_field_kind {
	HORUS_FIELD_ABSENT,
	HORUS_FIELD_NUMBER, /* little-endian; the hints are likely values */
	HORUS_FIELD_FLAGS, /* the same, but hints can be combined */
	HORUS_FIELD_CHOICE, /* which of the choices, modulo their count */
	HORUS_FIELD_RESULT, /* how many steps back its source is */
	HORUS_FIELD_BYTES, /* a length up to hints[0], then that many bytes */
};

struct horus_field_type {
	char name[20];
	uint8_t kind;
	uint8_t width; /* of its number, in bytes */
	uint8_t resource; /* the kind of result that it takes */
	uint8_t count; /* of hints, or of choices */
	uint64_t hints[HORUS_HINTS_MAX];
	char choices[HORUS_CHOICES_MAX][HORUS_CHOICE_BYTES];
};

struct horus_operation_type {
	char name[31];
	uint8_t makes; /* the kind of resource that its result is, or 0 */
	struct horus_field_type fields[HORUS_FIELDS_MAX];
};

/* The stub's root record. */
struct horus_program_stub {
	HORUS_REF(int64_t) results; /* of the steps that have returned */
	HORUS_REF(struct horus_operation_type) types;
};

_Static_assert(sizeof(struct horus_field_type) == 600, "Horus ABI");
_Static_assert(sizeof(struct horus_operation_type) == 3632, "Horus ABI");

struct horus_field {
	/* For bytes, their length. For a result, its source's place, until the step runs. */
	uint64_t number;
	const void *data; /* the bytes, or the chosen text */
};

struct horus_step {
	uint32_t type;
	struct horus_field fields[HORUS_FIELDS_MAX];
};

/*
 * Fills up to HORUS_STEPS_MAX steps, and returns how many. Any bytes are a program, whatever the
 * types hold: what is missing at the end reads as zeros. There must be at least one type.
 */
static inline uint32_t horus_decode_program(const struct horus_operation_type *types,
					    uint32_t type_count, const uint8_t *data, size_t size,
					    struct horus_step *steps);

#ifndef HORUS_LAYOUT_ONLY

#define HORUS_COUNT(type, ...) (sizeof((type[]){0, ##__VA_ARGS__}) / sizeof(type) - 1)
#define HORUS_HINTED(field_name, field_kind, bytes, ...)                                           \
	{                                                                                          \
		.name = field_name, .kind = field_kind, .width = bytes,                            \
		.count = HORUS_COUNT(uint64_t, ##__VA_ARGS__), .hints = {__VA_ARGS__}              \
	}

#define HORUS_NUMBER(name, bytes, ...) HORUS_HINTED(name, HORUS_FIELD_NUMBER, bytes, ##__VA_ARGS__)
#define HORUS_FLAGS(name, bytes, ...) HORUS_HINTED(name, HORUS_FIELD_FLAGS, bytes, __VA_ARGS__)
#define HORUS_BYTES(name, most) HORUS_HINTED(name, HORUS_FIELD_BYTES, 2, most)
#define HORUS_RESULT(field_name, made)                                                             \
	{.name = field_name, .kind = HORUS_FIELD_RESULT, .width = 1, .resource = made}
#define HORUS_CHOICE(field_name, ...)                                                              \
	{                                                                                          \
		.name = field_name, .kind = HORUS_FIELD_CHOICE, .width = 1,                        \
		.count = HORUS_COUNT(const char *, __VA_ARGS__), .choices = {__VA_ARGS__}          \
	}

struct horus_operation {
	int64_t (*run)(const struct horus_field *fields);
	struct horus_operation_type type;
};

#define HORUS_OPERATION(operation_name, function, made, ...)                                       \
	{                                                                                          \
		function,                                                                          \
		{                                                                                  \
			.name = operation_name, .makes = made, .fields = {__VA_ARGS__}             \
		}                                                                                  \
	}

/* Stands in a harness's declaration where its function would. */
#define HORUS_OPERATIONS(table)                                                                    \
	NULL, .operations = table, .operation_count = sizeof(table) / sizeof(*(table))

static inline uint64_t horus_at_most(uint64_t value, uint64_t limit)
{
	return value < limit ? value : limit;
}

static inline uint32_t horus_field_width(const struct horus_field_type *type)
{
	return horus_at_most(type->width, sizeof(uint64_t));
}

static inline uint32_t horus_decode_program(const struct horus_operation_type *types,
					    uint32_t type_count, const uint8_t *data, size_t size,
					    struct horus_step *steps)
{
	uint32_t count, i, byte;
	size_t at = 0;

	for (count = 0; at < size && count < HORUS_STEPS_MAX; count++) {
		steps[count].type = data[at++] % type_count;
		for (i = 0; i < HORUS_FIELDS_MAX; i++) {
			const struct horus_field_type *type = &types[steps[count].type].fields[i];
			struct horus_field field = {0, NULL};

			for (byte = 0; byte < horus_field_width(type) && at < size; byte++)
				field.number |= (uint64_t)data[at++] << 8 * byte;
			if (type->kind == HORUS_FIELD_CHOICE) {
				field.number =
					(uint8_t)field.number %
					(uint8_t)horus_at_most(type->count ?: 1, HORUS_CHOICES_MAX);
				field.data = type->choices[field.number];
			} else if (type->kind == HORUS_FIELD_BYTES) {
				field.number = horus_at_most(
					field.number, horus_at_most(type->hints[0], size - at));
				field.data = data + at;
				at += field.number;
			} else if (type->kind == HORUS_FIELD_RESULT) {
				field.number = field.number - 1 < count ? count - field.number
									: HORUS_NO_SOURCE;
				if (field.number != HORUS_NO_SOURCE &&
				    types[steps[field.number].type].makes != type->resource)
					field.number = HORUS_NO_SOURCE;
			}
			steps[count].fields[i] = field;
		}
	}
	return count;
}

/* What a runtime needs to run programs. A harness uses HORUS_OPERATIONS() instead. */
struct horus_executor {
	const struct horus_operation *operations;
	struct horus_operation_type *types;
	uint32_t type_count;
	struct horus_program_stub *root;
	int64_t *results;
	struct horus_step steps[HORUS_STEPS_MAX];
};

static inline size_t horus_program_stub_bytes(size_t type_count)
{
	return sizeof(struct horus_stub_header) + sizeof(struct horus_program_stub) +
	       HORUS_STEPS_MAX * sizeof(int64_t) + type_count * sizeof(struct horus_operation_type);
}

/* `stub` has the id HORUS_PROGRAM_STUB, and horus_program_stub_bytes(). */
static inline void horus_declare_operations(struct horus_executor *executor, struct horus_stub stub,
					    const struct horus_operation *operations, size_t count)
{
	size_t i;

	executor->operations = operations;
	executor->type_count = count;
	executor->root = HORUS_BEGIN(stub, struct horus_program_stub);
	executor->results = HORUS_ALLOC(stub, executor->root->results, HORUS_STEPS_MAX);
	executor->types = HORUS_ALLOC(stub, executor->root->types, count);
	HORUS_LENGTH(executor->root->results) = 0;
	for (i = 0; i < count; i++)
		executor->types[i] = operations[i].type;
}

static inline void horus_run_program(struct horus_executor *executor, const uint8_t *data,
				     size_t size)
{
	uint32_t count = horus_decode_program(executor->types, executor->type_count, data, size,
					      executor->steps);
	uint32_t place, i;

	HORUS_LENGTH(executor->root->results) = 0;
	for (place = 0; place < count; place++) {
		struct horus_step *step = &executor->steps[place];

		for (i = 0; i < HORUS_FIELDS_MAX; i++) {
			uint64_t *number = &step->fields[i].number;

			if (executor->types[step->type].fields[i].kind == HORUS_FIELD_RESULT)
				*number = *number < place ? executor->results[*number] : -1;
		}
		executor->results[place] = executor->operations[step->type].run(step->fields);
		HORUS_LENGTH(executor->root->results) = place + 1;
	}
}

#endif
#endif
