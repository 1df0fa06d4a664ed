// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Opens the bugs that the boot parameter horus.reopen=NAME,NAME lists. See docs/bugs.md. */
#include <linux/init.h>
#include <linux/jump_label.h>
#include <linux/kernel.h>
#include <linux/moduleparam.h>
#include <linux/string.h>

/* The build writes this list, with a line REOPENED(identifier, "name") for each bug. */
#define REOPENED(bug, name) DEFINE_STATIC_KEY_FALSE(horus_reopened_##bug);
#include "reopened_list.h"
#undef REOPENED

static const struct {
	const char *name;
	struct static_key_false *key;
} bugs[] = {
#define REOPENED(bug, name) {name, &horus_reopened_##bug},
#include "reopened_list.h"
};

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "horus."

static char *wanted[ARRAY_SIZE(bugs)];
static int wanted_count;
module_param_array_named(reopen, wanted, charp, &wanted_count, 0444);

static struct static_key_false *__init key_of(const char *name)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(bugs); i++) {
		if (!strcmp(name, bugs[i].name))
			return bugs[i].key;
	}
	/* A campaign on a bug that is closed by mistake would look like a miss. */
	panic("horus.reopen: there is no re-opened bug '%s'", name);
}

static int __init open_bugs(void)
{
	int i;

	for (i = 0; i < wanted_count; i++)
		static_branch_enable(key_of(wanted[i]));
	return 0;
}
late_initcall(open_bugs);
