// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The /init of `kafl pack`: loads the modules, then starts the packed program or the agent. */
#include <glob.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "horus_user.h"

#define MODULES "/horus/modules/"
#define PROGRAM "/horus/program"
#define COMMAND_LINE_MAX 4096

/* Like modprobe, takes a module's parameters from the MODULE.NAME=VALUE words of the kernel's. */
static const char *parameters_of(const char *module)
{
	static char parameters[COMMAND_LINE_MAX + 1];
	FILE *command_line = fopen("/proc/cmdline", "r");
	size_t length = strlen(module), used = 0;
	char word[COMMAND_LINE_MAX];

	parameters[0] = '\0';
	while (command_line && fscanf(command_line, "%4095s", word) == 1) {
		if (!strncmp(word, module, length) && word[length] == '.' &&
		    used + strlen(word) < COMMAND_LINE_MAX)
			used += sprintf(parameters + used, "%s ", word + length + 1);
	}
	if (command_line)
		fclose(command_line);
	return parameters;
}

static void load_modules(void)
{
	glob_t files;

	if (glob(MODULES "*", 0, NULL, &files))
		return;
	for (size_t i = 0; i < files.gl_pathc; i++) {
		/* The files are called ORDER-NAME. */
		const char *name = strchr(files.gl_pathv[i], '-') + 1;
		int file = open(files.gl_pathv[i], O_RDONLY);

		if (syscall(SYS_finit_module, file, parameters_of(name), 0))
			horus_fail(
				"cannot load the module %s: %s; it must be built for this kernel",
				name, strerror(errno));
		close(file);
	}
	globfree(&files);
}

int main(void)
{
	/* A kernel may lack any of these; what needs one says so. */
	mount("proc", "/proc", "proc", 0, NULL);
	mount("sysfs", "/sys", "sysfs", 0, NULL);
	mount("devtmpfs", "/dev", "devtmpfs", 0, NULL);
	load_modules();
	if (!access(PROGRAM, F_OK)) {
		execl(PROGRAM, PROGRAM, NULL);
		horus_fail("cannot start the packed program: %s", strerror(errno));
	}
	horus_tell_agent("run");
	horus_fail("nothing to run: pack a program, or the agent's module horus.ko");
}
