/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Stubs: data structures that host and guest read in place. See docs/stubs.md. */
#ifndef HORUS_STUB_H
#define HORUS_STUB_H

#ifdef __KERNEL__
#include <linux/string.h>
#include <linux/types.h>
#else
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#endif

enum {
	HORUS_STUB_ALIGN = 8
};

/* Starts a stub. The root record follows, and then what it refers to. */
struct horus_stub_header {
	uint32_t root_bytes; /* 0 until somebody writes the stub */
	uint32_t reserved;
	uint64_t used; /* above the stub's size if the data did not fit */
};

struct horus_ref {
	uint32_t offset; /* in bytes, from the stub's start */
	uint32_t length; /* in elements */
};

_Static_assert(sizeof(struct horus_stub_header) == 16, "Horus ABI");
_Static_assert(sizeof(struct horus_ref) == 8, "Horus ABI");

/* A field that refers to an array of `type`. `horus_of` is there only for its type. */
#define HORUS_REF(type)                                                                            \
	union {                                                                                    \
		struct horus_ref horus_ref;                                                        \
		type *horus_of;                                                                    \
	}

enum horus_ref_fault {
	HORUS_REF_SOUND,
	HORUS_REF_OUTSIDE,
	HORUS_REF_BACKWARD, /* references lead forwards, so there can be no cycle */
	HORUS_REF_UNALIGNED,
};

#ifndef HORUS_LAYOUT_ONLY

struct horus_stub {
	struct horus_stub_header *header;
	uint32_t bytes;
};

/* The root record as the other side wrote it, or NULL if it wrote none of this size. */
#define HORUS_ROOT(stub, type) ((type *)horus_stub_root(stub, sizeof(type)))

/* Empties the stub, and returns its zeroed root record. NULL if that does not fit. */
#define HORUS_BEGIN(stub, type) ((type *)horus_stub_begin(stub, sizeof(type)))

/* Points `ref` to room for `count` elements, which are not zeroed. NULL if they do not fit. */
#define HORUS_ALLOC(stub, ref, count)                                                              \
	((__typeof__((ref).horus_of))horus_stub_alloc(stub, &(ref).horus_ref, count,               \
						      sizeof(*(ref).horus_of)))

/* All the elements, or NULL if the reference is not sound. */
#define HORUS_ARRAY(stub, ref)                                                                     \
	((__typeof__((ref).horus_of))horus_stub_array(stub, &(ref).horus_ref,                      \
						      sizeof(*(ref).horus_of)))

/* One element, or NULL if there is no such one. */
#define HORUS_AT(stub, ref, index)                                                                 \
	((__typeof__((ref).horus_of))horus_stub_element(stub, &(ref).horus_ref, index,             \
							sizeof(*(ref).horus_of)))

#define HORUS_LENGTH(ref) ((ref).horus_ref.length)

/* `place` is the offset of the reference itself. */
static inline enum horus_ref_fault horus_check_ref(uint32_t stub_bytes, uint32_t place,
						   uint32_t offset, uint32_t length,
						   uint32_t element_bytes)
{
	if (!length)
		return HORUS_REF_SOUND;
	if (offset + (uint64_t)length * element_bytes > stub_bytes)
		return HORUS_REF_OUTSIDE;
	if (offset < (uint64_t)place + sizeof(struct horus_ref))
		return HORUS_REF_BACKWARD;
	return offset % HORUS_STUB_ALIGN ? HORUS_REF_UNALIGNED : HORUS_REF_SOUND;
}

/* Counts `bytes` more as used, whether or not they fit, and returns their offset. */
static inline uint64_t horus_stub_take(struct horus_stub_header *header, uint64_t bytes)
{
	uint64_t offset = header->used;

	header->used += (bytes + HORUS_STUB_ALIGN - 1) & ~(uint64_t)(HORUS_STUB_ALIGN - 1);
	return offset;
}

static inline void *horus_stub_root(struct horus_stub stub, size_t root_bytes)
{
	return stub.header->root_bytes == root_bytes &&
			       sizeof(*stub.header) + root_bytes <= stub.bytes
		       ? stub.header + 1
		       : NULL;
}

static inline void *horus_stub_begin(struct horus_stub stub, size_t root_bytes)
{
	*stub.header = (struct horus_stub_header){root_bytes, 0, sizeof(*stub.header)};
	horus_stub_take(stub.header, root_bytes);
	return stub.header->used <= stub.bytes ? memset(stub.header + 1, 0, root_bytes) : NULL;
}

static inline void *horus_stub_array(struct horus_stub stub, const struct horus_ref *ref,
				     size_t element_bytes)
{
	uint8_t *start = (uint8_t *)stub.header;

	if (horus_check_ref(stub.bytes, (const uint8_t *)ref - start, ref->offset, ref->length,
			    element_bytes))
		return NULL;
	return ref->length ? start + ref->offset : start;
}

static inline void *horus_stub_element(struct horus_stub stub, const struct horus_ref *ref,
				       uint64_t index, size_t element_bytes)
{
	uint8_t *array = horus_stub_array(stub, ref, element_bytes);

	return array && index < ref->length ? array + index * element_bytes : NULL;
}

static inline void *horus_stub_alloc(struct horus_stub stub, struct horus_ref *ref, uint32_t count,
				     size_t element_bytes)
{
	uint64_t offset = horus_stub_take(stub.header, (uint64_t)count * element_bytes);

	if (stub.header->used > stub.bytes)
		return NULL;
	*ref = (struct horus_ref){offset, count};
	return horus_stub_array(stub, ref, element_bytes);
}

#endif
#endif
