// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/horus.h>
#include <linux/slab.h>
#include <linux/zlib.h>

#define OUTPUT_SIZE 1024
#define ROUNDS_MAX 4

static struct z_stream_s stream;
static u8 *output;

static int make_stream(void)
{
	stream.workspace = kmalloc(zlib_inflate_workspacesize(), GFP_KERNEL);
	output = kmalloc(OUTPUT_SIZE, GFP_KERNEL);
	return stream.workspace && output ? 0 : -ENOMEM;
}

/* Several rounds through a small buffer bring the sliding window into play. */
static void inflate_stream(const u8 *data, size_t size)
{
	int status, round;

	stream.next_in = data;
	stream.avail_in = size;
	status = zlib_inflateInit(&stream);
	for (round = 0; round < ROUNDS_MAX && status == Z_OK; round++) {
		stream.next_out = output;
		stream.avail_out = OUTPUT_SIZE;
		status = zlib_inflate(&stream, Z_SYNC_FLUSH);
	}
	zlib_inflateEnd(&stream);
}

HORUS_HARNESS(inflate, inflate_stream, .setup = make_stream);
