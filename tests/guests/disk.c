/*
 * Reads and writes a virtio disk. Sector 1 is written during the boot. Each run prints the start
 * of sectors 0 to 2, then writes its input to sector 2, or with 'f' fills the disk.
 * With 'e' it first reads and writes a sector that lies past 4 GiB.
 */
#include "ports.h"
#include "scenario.h"

#define PAGE 4096
#define SECTOR 512
#define QUEUE 256
#define VIRTIO_BLOCK_ID 0x10011af4

static uint16_t device;
static uint8_t buffer[128 * SECTOR];
static volatile struct {
	struct {
		uint64_t address;
		uint32_t length;
		uint16_t flags, next;
	} descriptors[QUEUE];
	uint16_t flags, offered, ring[QUEUE];
	uint16_t used_flags __attribute__((aligned(PAGE))), used;
	uint64_t used_ring[QUEUE];
} queue;

static uint32_t pci_select(unsigned slot, unsigned offset)
{
	outl(0xcf8, 1u << 31 | slot << 11 | offset);
	return inl(0xcfc);
}

static void transfer(bool write, uint64_t sector, uint32_t bytes)
{
	volatile uint64_t header[2] = {write, sector};
	volatile uint8_t status = 1;
	const uint64_t parts[3][3] = {{(uint64_t)header, sizeof(header), 1},
				      {(uint64_t)buffer, bytes, write ? 1 : 3},
				      {(uint64_t)&status, 1, 2}};

	for (int i = 0; i < 3; i++) {
		queue.descriptors[i].address = parts[i][0];
		queue.descriptors[i].length = parts[i][1];
		queue.descriptors[i].flags = parts[i][2];
		queue.descriptors[i].next = i + 1;
	}
	queue.offered++;
	outw(device + 16, 0);
	while (queue.used != queue.offered)
		;
	if (status)
		bare_crash("I/O error");
}

void harness_setup(void)
{
	unsigned slot = 0;

	while (pci_select(slot, 0) != VIRTIO_BLOCK_ID)
		slot++;
	device = pci_select(slot, 0x10) & ~3;
	pci_select(slot, 4);
	outw(0xcfc, 7);
	outb(device + 18, 0);
	outb(device + 18, 3);
	outw(device + 14, 0);
	outl(device + 8, (uint64_t)&queue / PAGE);
	outb(device + 18, 7);
	memcpy(buffer, "boot", 5);
	transfer(true, 1, SECTOR);
}

void harness(const uint8_t *data, size_t size)
{
	if (data[0] == 'e') {
		transfer(false, 5ull << 21, SECTOR);
		transfer(true, 5ull << 21, SECTOR);
	}
	for (int sector = 0; sector < 3; sector++) {
		transfer(false, sector, SECTOR);
		bare_print((char *)buffer);
	}
	memcpy(buffer, data, size < 16 ? size + 1 : 16);
	transfer(true, 2, SECTOR);
	transfer(false, 2, SECTOR);
	bare_print((char *)buffer);
	for (uint64_t sector = 0; data[0] == 'f'; sector += sizeof(buffer) / SECTOR)
		transfer(true, sector, sizeof(buffer));
}
