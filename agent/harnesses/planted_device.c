// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /dev/planted, for the syscalls example. Its planted bug takes open(), ioctl() and write(). */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/slab.h>

#define PLANTED_DROP_COUNTER _IO('p', 0x5d)
/* The device cannot seek, so its position is free to say this. */
#define DROPPED 1

static int planted_open(struct inode *inode, struct file *file)
{
	file->private_data = kzalloc(sizeof(size_t), GFP_KERNEL);
	return file->private_data ? 0 : -ENOMEM;
}

static long planted_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	if (command != PLANTED_DROP_COUNTER || file->f_pos == DROPPED)
		return -ENOTTY;
	kfree(file->private_data);
	file->f_pos = DROPPED;
	return 0;
}

static ssize_t planted_write(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	size_t *written = file->private_data;

	/* The planted bug: the counter may have been dropped. */
	WRITE_ONCE(*written, size);
	return size;
}

static int planted_release(struct inode *inode, struct file *file)
{
	if (file->f_pos != DROPPED)
		kfree(file->private_data);
	return 0;
}

static const struct file_operations planted_operations = {
	.open = planted_open,
	.unlocked_ioctl = planted_ioctl,
	.write = planted_write,
	.release = planted_release,
};

static struct miscdevice planted_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "planted",
	.fops = &planted_operations,
};
builtin_misc_device(planted_device);
