/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a guest and a Nyx VM agree on. docs/abi.md explains each call. */
#ifndef NYX_ABI_H
#define NYX_ABI_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdint.h>
#endif

#define NYX_VMCALL_RAX 0x1fu
#define NYX_PORT_RAX 0x8080801fu
#define NYX_PORT 0x5658

/* CPUID leaf 0x80000004, as text. */
#define NYX_SIGNATURE_PT "NYX vCPU (PT)"
#define NYX_SIGNATURE_NO_PT "NYX vCPU (NO-PT)"

enum nyx_call {
	NYX_ACQUIRE = 0,
	NYX_GET_PAYLOAD = 1,
	NYX_RELEASE = 4,
	NYX_SUBMIT_CR3 = 5,
	NYX_SUBMIT_PANIC = 6,
	NYX_SUBMIT_KASAN = 7,
	NYX_PANIC = 8,
	NYX_KASAN = 9,
	NYX_LOCK = 10,
	NYX_NEXT_PAYLOAD = 12,
	NYX_PRINTF = 13,
	NYX_USER_RANGE_ADVISE = 16,
	NYX_USER_SUBMIT_MODE = 17,
	NYX_USER_FAST_ACQUIRE = 18,
	NYX_USER_ABORT = 20,
	NYX_RANGE_SUBMIT = 29,
	NYX_REQ_STREAM_DATA = 30,
	NYX_PANIC_EXTENDED = 32,
	NYX_CREATE_TMP_SNAPSHOT = 33,
	NYX_GET_HOST_CONFIG = 35,
	NYX_SET_AGENT_CONFIG = 36,
	NYX_DUMP_FILE = 37,
	NYX_REQ_STREAM_DATA_BULK = 38,
	NYX_PERSIST_PAGE_PAST_SNAPSHOT = 39,
};

enum {
	NYX_HOST_MAGIC = 0x4878794e,
	NYX_HOST_VERSION = 2,
	NYX_AGENT_MAGIC = 0x4178794e,
	NYX_AGENT_VERSION = 1,
	NYX_IJON_SIZE = 4096,
	NYX_TEXT_MAX = 2686,
	NYX_FILE_NAME_MAX = 256,
	NYX_BULK_PAGES_MAX = 479,
	NYX_RANGE_SLOTS = 4,
};

struct nyx_host_config {
	uint32_t host_magic;
	uint32_t host_version;
	uint32_t bitmap_size;
	uint32_t ijon_bitmap_size;
	uint32_t payload_buffer_size;
	uint32_t worker_id;
};

struct nyx_agent_config {
	uint32_t agent_magic;
	uint32_t agent_version;
	uint8_t timeout_detection;
	uint8_t tracing;
	uint8_t ijon_tracing;
	uint8_t non_reload_mode;
	uint64_t trace_buffer;
	uint64_t ijon_trace_buffer;
	uint32_t coverage_bitmap_size;
	uint32_t input_buffer_size;
	uint8_t dump_payloads;
} __attribute__((packed));

struct nyx_payload {
	int32_t size;
	uint8_t data[];
};

struct nyx_dump_file {
	uint64_t name;
	uint64_t data;
	uint64_t bytes;
	uint8_t append;
} __attribute__((packed));

struct nyx_range_submit {
	uint64_t start;
	uint64_t end;
	uint64_t slot;
};

struct nyx_range_advice {
	uint64_t start[NYX_RANGE_SLOTS];
	uint64_t size[NYX_RANGE_SLOTS];
	uint8_t enabled[NYX_RANGE_SLOTS];
	uint32_t padding;
};

struct nyx_bulk_request {
	char name[NYX_FILE_NAME_MAX];
	uint64_t count;
	uint64_t pages[NYX_BULK_PAGES_MAX];
};

_Static_assert(sizeof(struct nyx_host_config) == 24, "Nyx ABI");
_Static_assert(sizeof(struct nyx_agent_config) == 37, "Nyx ABI");
_Static_assert(sizeof(struct nyx_payload) == 4, "Nyx ABI");
_Static_assert(sizeof(struct nyx_dump_file) == 25, "Nyx ABI");
_Static_assert(sizeof(struct nyx_range_submit) == 24, "Nyx ABI");
_Static_assert(sizeof(struct nyx_range_advice) == 72, "Nyx ABI");
_Static_assert(sizeof(struct nyx_bulk_request) == 4096, "Nyx ABI");

#endif
