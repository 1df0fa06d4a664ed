// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Writes the input to a RAM disk, mounts it as a FAT file system and reads some of its files. */
#include <dirent.h>
#include <horus_user.h>
#include <sys/mount.h>
#include <sys/stat.h>

#define DISK "/dev/ram0"
#define MOUNT_POINT "/mnt"
#define ENTRIES_MAX 8

static int disk;

static int open_disk(void)
{
	disk = open(DISK, O_WRONLY);
	/* The first use of the heap would otherwise be part of every run. */
	closedir(opendir("/"));
	return disk < 0 ? -1 : mkdir(MOUNT_POINT, 0700);
}

/* A damaged image can hold a folder that contains itself, so the walk has a budget. */
static void visit(int parent, const char *name, int *budget)
{
	static char content[2048];
	int file = openat(parent, name, O_RDONLY);
	const struct dirent *entry;
	DIR *folder;

	if (file < 0)
		return;
	if (read(file, content, sizeof(content)) >= 0 || !(folder = fdopendir(file))) {
		close(file);
		return;
	}
	while ((entry = readdir(folder)) && (*budget)-- > 0) {
		if (entry->d_name[0] != '.')
			visit(file, entry->d_name, budget);
	}
	closedir(folder);
}

static void mount_image(const uint8_t *data, size_t size)
{
	int budget = ENTRIES_MAX;

	if (pwrite(disk, data, size, 0) < 0 || mount(DISK, MOUNT_POINT, "vfat", MS_RDONLY, NULL))
		return;
	visit(AT_FDCWD, MOUNT_POINT, &budget);
	umount(MOUNT_POINT);
}

HORUS_MAIN(mount_image, .setup = open_disk)
