// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Plugs a USB device into a host controller that exists only here. The input is a row of struct
 * answer. The device gives a descriptor from the answer of that type, stalls at any other request
 * to read, accepts all that is written, and never sends anything on its other endpoints.
 */
#include <linux/delay.h>
#include <linux/horus.h>
#include <linux/platform_device.h>
#include <linux/usb.h>
#include <linux/usb/hcd.h>

#include "drivers/usb/core/usb.h"

#define PORT 1
#define ADDRESS 2
#define HUB_SETTLES_MS 500

struct answer {
	u8 type;
	u16 size;
	u8 data[];
} __packed;

static struct usb_hcd *controller;
static const u8 *input, *input_end;

/* The answer with this index among those of its type. */
static const struct answer *find_answer(u8 type, u8 index)
{
	const struct answer *answer = (const void *)input;

	while (input && answer->data <= input_end && answer->size <= input_end - answer->data) {
		if (answer->type == type && !index--)
			return answer;
		answer = (const void *)answer->data + answer->size;
	}
	return NULL;
}

static int answer_request(struct urb *urb)
{
	const struct usb_ctrlrequest *request = (const void *)urb->setup_packet;
	u16 value = le16_to_cpu(request->wValue);
	const struct answer *answer;

	if (!(request->bRequestType & USB_DIR_IN)) {
		urb->actual_length = urb->transfer_buffer_length;
		return 0;
	}
	if (request->bRequest != USB_REQ_GET_DESCRIPTOR)
		return -EPIPE;
	answer = find_answer(value >> 8, value & 0xff);
	if (!answer)
		return -EPIPE;
	urb->actual_length = min_t(u32, answer->size, urb->transfer_buffer_length);
	memcpy(urb->transfer_buffer, answer->data, urb->actual_length);
	return 0;
}

static void give_back(struct usb_hcd *hcd, struct urb *urb, int status)
{
	usb_hcd_unlink_urb_from_ep(hcd, urb);
	usb_hcd_giveback_urb(hcd, urb, status);
}

static int enqueue(struct usb_hcd *hcd, struct urb *urb, gfp_t memory_flags)
{
	unsigned long flags;
	int error;

	local_irq_save(flags);
	error = usb_hcd_link_urb_to_ep(hcd, urb);
	if (!error && usb_pipecontrol(urb->pipe))
		give_back(hcd, urb, answer_request(urb));
	local_irq_restore(flags);
	return error;
}

static int dequeue(struct usb_hcd *hcd, struct urb *urb, int status)
{
	unsigned long flags;
	int error;

	local_irq_save(flags);
	error = usb_hcd_check_unlink_urb(hcd, urb, status);
	if (!error)
		give_back(hcd, urb, status);
	local_irq_restore(flags);
	return error;
}

/* The root hub has one port, and never reports a change: plug_in() does the hub driver's part. */
static int control_hub(struct usb_hcd *hcd, u16 request, u16 value, u16 index, char *buffer,
		       u16 size)
{
	struct usb_hub_descriptor *hub = (void *)buffer;

	memset(buffer, 0, size);
	if (request == GetHubDescriptor) {
		hub->bDescLength = USB_DT_HUB_NONVAR_SIZE + 2;
		hub->bDescriptorType = USB_DT_HUB;
		hub->bNbrPorts = PORT;
	}
	return 0;
}

static int changed_ports(struct usb_hcd *hcd, char *buffer)
{
	return 0;
}

static int start(struct usb_hcd *hcd)
{
	hcd->uses_new_polling = 1;
	return 0;
}

static const struct hc_driver driver = {
	.description = "horus",
	.flags = HCD_USB2 | HCD_BH,
	.start = start,
	.urb_enqueue = enqueue,
	.urb_dequeue = dequeue,
	.hub_control = control_hub,
	.hub_status_data = changed_ports,
};

static int add_controller(void)
{
	struct platform_device *parent = platform_device_register_simple("horus-usb", 0, NULL, 0);
	int error;

	if (IS_ERR(parent))
		return PTR_ERR(parent);
	controller = usb_create_hcd(&driver, &parent->dev, "horus");
	if (!controller)
		return -ENOMEM;
	error = usb_add_hcd(controller, 0, 0);
	msleep(HUB_SETTLES_MS);
	return error;
}

/* What hub_port_init() does once the port is reset, and the device has its address. */
static int identify(struct usb_device *device)
{
	struct usb_device_descriptor *descriptor;

	device->devnum = ADDRESS;
	device->level = 1;
	device->bus_mA = 500;
	device->speed = USB_SPEED_HIGH;
	device->ep0.desc.wMaxPacketSize = cpu_to_le16(64);
	usb_set_device_state(device, USB_STATE_ADDRESS);
	descriptor = usb_get_device_descriptor(device);
	if (IS_ERR(descriptor))
		return PTR_ERR(descriptor);
	device->descriptor = *descriptor;
	kfree(descriptor);
	usb_detect_quirks(device);
	if (le16_to_cpu(device->descriptor.bcdUSB) >= 0x0201)
		usb_get_bos_descriptor(device);
	return 0;
}

static void plug_in(const u8 *data, size_t size)
{
	struct usb_device *hub = controller->self.root_hub;
	struct usb_device *device = usb_alloc_dev(hub, hub->bus, PORT);

	if (!device)
		return;
	input = data;
	input_end = data + size;
	usb_lock_device(hub);
	if (identify(device) || usb_new_device(device))
		usb_put_dev(device);
	else
		usb_disconnect(&device);
	usb_unlock_device(hub);
	input = input_end = NULL;
}

HORUS_HARNESS(usb, plug_in, .setup = add_controller);
