// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Adds a key and reads it back. The input's first byte picks the type; the rest is the payload. */
#include <horus_user.h>
#include <linux/keyctl.h>
#include <sys/syscall.h>

static const char *const types[] = {"user", "logon", "encrypted", "dns_resolver", "asymmetric"};

static long add_key(const char *type, const char *name, const void *payload, size_t size)
{
	return syscall(SYS_add_key, type, name, payload, size, KEY_SPEC_PROCESS_KEYRING);
}

/* Encrypted keys need one. */
static int add_master_key(void)
{
	static const char secret[32];

	return add_key("user", "master", secret, sizeof(secret)) < 0 ? -1 : 0;
}

static void add_and_read(const uint8_t *data, size_t size)
{
	static char content[8192];
	long key;

	if (!size || data[0] >= sizeof(types) / sizeof(*types))
		return;
	key = add_key(types[data[0]], "horus:key", data + 1, size - 1);
	if (key >= 0)
		syscall(SYS_keyctl, KEYCTL_READ, key, content, sizeof(content));
}

HORUS_MAIN(add_and_read, .setup = add_master_key)
