// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Plugs in a HID device. The input is a struct header, the report descriptor, and then input
 * reports, each after a byte with its size.
 */
#include <linux/hid.h>
#include <linux/horus.h>
#include <linux/slab.h>

struct header {
	u16 vendor, product, descriptor_size;
	u8 descriptor[];
} __packed;

static int parse(struct hid_device *device)
{
	struct header *header = device->driver_data;

	return hid_parse_report(device, header->descriptor, header->descriptor_size);
}

static int succeed(struct hid_device *device)
{
	return 0;
}

static void do_nothing(struct hid_device *device)
{
}

static int refuse_request(struct hid_device *device, unsigned char number, u8 *buffer, size_t size,
			  unsigned char type, int request)
{
	return -EIO;
}

static struct hid_ll_driver transport = {
	.parse = parse,
	.start = succeed,
	.stop = do_nothing,
	.open = succeed,
	.close = do_nothing,
	.raw_request = refuse_request,
};

static void send_reports(struct hid_device *device, const u8 *at, const u8 *end)
{
	for (; at < end && *at < end - at; at += 1 + *at) {
		u8 *report = kmemdup(at + 1, *at, GFP_KERNEL);

		if (report)
			hid_input_report(device, HID_INPUT_REPORT, report, *at, 1);
		kfree(report);
	}
}

static void plug_in(const u8 *data, size_t size)
{
	const struct header *header = (const void *)data;
	struct hid_device *device;

	if (size < sizeof(*header) || header->descriptor_size > size - sizeof(*header))
		return;
	/* Real transports refuse these. */
	if (!header->descriptor_size || header->descriptor_size > HID_MAX_DESCRIPTOR_SIZE)
		return;
	device = hid_allocate_device();
	if (IS_ERR(device))
		return;
	device->ll_driver = &transport;
	device->driver_data = (void *)header;
	device->bus = BUS_USB;
	device->vendor = header->vendor;
	device->product = header->product;
	if (!hid_add_device(device))
		send_reports(device, header->descriptor + header->descriptor_size, data + size);
	hid_destroy_device(device);
}

HORUS_HARNESS(hid, plug_in);
