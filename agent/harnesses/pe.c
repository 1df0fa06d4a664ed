// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/horus.h>
#include <linux/key.h>
#include <linux/verification.h>

static void verify_image(const u8 *data, size_t size)
{
	verify_pefile_signature(data, size, NULL, VERIFYING_KEXEC_PE_SIGNATURE);
}

HORUS_HARNESS(pe, verify_image);
