/* SPDX-License-Identifier: MIT */
/* What `kafl bench transfer` moves: a fuzzer's report on a short program. */
#include <horus_stub.h>

enum stub_id {
	REPORT_STUB = 1,
	MESSAGE_STUB,
	ANSWER_STUB,
};

struct comparison {
	uint64_t site;
	uint64_t left;
	uint64_t right;
};

struct call {
	uint32_t number;
	uint32_t result;
	HORUS_REF(uint8_t) name;
	HORUS_REF(uint64_t) coverage;
	HORUS_REF(struct comparison) comparisons;
};

struct report {
	uint64_t id;
	HORUS_REF(struct call) calls;
};

/* The same as msgpack, with an array in place of each record. */
struct message {
	HORUS_REF(uint8_t) bytes;
};

/* Of every field that the guest has read. */
struct answer {
	uint64_t sum;
};
