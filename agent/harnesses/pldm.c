// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Flashes a PLDM firmware image to a device that reads all that it is given, and keeps nothing. */
#include <linux/crc32.h>
#include <linux/device.h>
#include <linux/horus.h>
#include <linux/pldmfw.h>

static struct device *device;
static u32 checksum;

static int make_device(void)
{
	device = root_device_register("pldm-target");
	return PTR_ERR_OR_ZERO(device);
}

static int receive(const u8 *data, size_t size)
{
	WRITE_ONCE(checksum, crc32(checksum, data, size));
	return 0;
}

static bool match_record(struct pldmfw *context, struct pldmfw_record *record)
{
	struct pldmfw_desc_tlv *descriptor;

	list_for_each_entry(descriptor, &record->descs, entry)
		receive(descriptor->data, descriptor->size);
	return true;
}

static int send_package_data(struct pldmfw *context, const u8 *data, u16 size)
{
	return receive(data, size);
}

static int send_component_table(struct pldmfw *context, struct pldmfw_component *component,
				u8 transfer_flag)
{
	return receive(component->version_string, component->version_len);
}

static int flash_component(struct pldmfw *context, struct pldmfw_component *component)
{
	return receive(component->component_data, component->component_size);
}

static int finalize_update(struct pldmfw *context)
{
	return 0;
}

static const struct pldmfw_ops operations = {
	.match_record = match_record,
	.send_package_data = send_package_data,
	.send_component_table = send_component_table,
	.flash_component = flash_component,
	.finalize_update = finalize_update,
};

static void flash_image(const u8 *data, size_t size)
{
	struct pldmfw context = {.ops = &operations, .dev = device};
	const struct firmware image = {.data = data, .size = size};

	/* The firmware loader never hands over an empty image, and the parser warns of one. */
	if (size)
		pldmfw_flash_image(&context, &image);
}

HORUS_HARNESS(pldm, flash_image, .setup = make_device);
