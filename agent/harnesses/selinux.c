// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/horus.h>
#include <linux/slab.h>

#include "ss/policydb.h"

static void read_policy(const u8 *data, size_t size)
{
	static struct policydb policy;
	struct policy_file file = {.data = (char *)data, .len = size};

	if (!policydb_read(&policy, &file))
		policydb_destroy(&policy);
}

HORUS_HARNESS(selinux, read_policy);
