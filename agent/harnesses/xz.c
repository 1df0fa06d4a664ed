// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/horus.h>
#include <linux/slab.h>
#include <linux/xz.h>

#define OUTPUT_SIZE 4096

static struct xz_dec *decoder;
static u8 *output;

static int make_decoder(void)
{
	decoder = xz_dec_init(XZ_SINGLE, 0);
	output = kmalloc(OUTPUT_SIZE, GFP_KERNEL);
	return decoder && output ? 0 : -ENOMEM;
}

static void decode_stream(const u8 *data, size_t size)
{
	struct xz_buf buffers = {
		.in = data, .in_size = size, .out = output, .out_size = OUTPUT_SIZE};

	xz_dec_run(decoder, &buffers);
}

HORUS_HARNESS(xz, decode_stream, .setup = make_decoder);
