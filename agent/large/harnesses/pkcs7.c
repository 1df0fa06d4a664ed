// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <crypto/pkcs7.h>
#include <linux/err.h>
#include <linux/horus.h>

static void parse_message(const u8 *data, size_t size)
{
	struct pkcs7_message *message = pkcs7_parse_message(data, size);

	if (!IS_ERR(message))
		pkcs7_free_message(message);
}

HORUS_HARNESS(pkcs7, parse_message);
