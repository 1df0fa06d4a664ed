// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/err.h>
#include <linux/horus.h>

#include "crypto/asymmetric_keys/x509_parser.h"

static void parse_certificate(const u8 *data, size_t size)
{
	struct x509_certificate *certificate = x509_cert_parse(data, size);

	if (!IS_ERR(certificate))
		x509_free_certificate(certificate);
}

HORUS_HARNESS(x509, parse_certificate);
