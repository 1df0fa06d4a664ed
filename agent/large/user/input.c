// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Makes an input device with uinput, and uses it. The input is a row of struct call. */
#include <horus_user.h>
#include <linux/ioctl.h>
#include <sys/ioctl.h>

#define FILES 3

struct call {
	uint8_t file;
	uint32_t request; /* of an ioctl, or 0 to write the data */
	uint16_t value; /* the ioctl's argument, if there is no data to point to */
	uint16_t size;
	uint8_t data[];
} __attribute__((packed));

static const char *const paths[FILES] = {"/dev/uinput", "/dev/input/event0", "/dev/input/js0"};

static void make_call(int file, const struct call *call)
{
	/* As large as any request can say that its argument is. */
	static uint8_t argument[_IOC_SIZEMASK + 1];

	if (!call->request) {
		(void)!write(file, call->data, call->size);
	} else if (!call->size) {
		ioctl(file, call->request, (unsigned long)call->value);
	} else if (call->size <= sizeof(argument)) {
		memcpy(argument, call->data, call->size);
		ioctl(file, call->request, argument);
	}
}

static void make_calls(const uint8_t *data, size_t size)
{
	int files[FILES] = {-1, -1, -1};

	while (size >= sizeof(struct call)) {
		const struct call *call = (const void *)data;
		size_t whole = sizeof(*call) + call->size;

		if (whole > size || call->file >= FILES)
			return;
		/* The device's own files exist only once it has been made. */
		if (files[call->file] < 0)
			files[call->file] = open(paths[call->file], O_RDWR | O_NONBLOCK);
		make_call(files[call->file], call);
		data += whole;
		size -= whole;
	}
}

HORUS_MAIN(make_calls)
