/* SPDX-License-Identifier: MIT */
/* Reads or writes a report, in each of three ways. */
#include "transfer.h"

#include <glob.h>
#include <horus_user.h>
#include <msgpack.h>

#define ROOM (6 << 20)
#define NAME "sendmmsg"
#define NAME_BYTES (sizeof(NAME) - 1)
#define KERNEL_TEXT 0xffffffff81000000

/* The input. bench/transfer.py has the same order. */
struct order {
	uint32_t way;
	uint32_t to_guest;
	uint32_t calls;
	uint32_t addresses; /* in each call */
	uint32_t comparisons;
	uint32_t message_bytes; /* on the serial port */
};

enum way {
	STUB,
	SHARED_BUFFER,
	SERIAL
};

static struct horus_stub reports, messages, answers;
static msgpack_sbuffer buffer;
static msgpack_zone zone;
static int port;

static uint64_t sum_of_bytes(const uint8_t *bytes, size_t count)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += bytes[i];
	return sum;
}

static uint64_t read_stub(void)
{
	const struct report *report = HORUS_ROOT(reports, struct report);
	uint64_t sum = report->id;

	for (uint32_t i = 0; i < HORUS_LENGTH(report->calls); i++) {
		const struct call *call = HORUS_AT(reports, report->calls, i);
		const uint64_t *coverage = HORUS_ARRAY(reports, call->coverage);
		const struct comparison *comparisons = HORUS_ARRAY(reports, call->comparisons);

		sum += call->number + call->result;
		sum += sum_of_bytes(HORUS_ARRAY(reports, call->name), HORUS_LENGTH(call->name));
		for (uint32_t j = 0; j < HORUS_LENGTH(call->coverage); j++)
			sum += coverage[j];
		for (uint32_t j = 0; j < HORUS_LENGTH(call->comparisons); j++)
			sum += comparisons[j].site + comparisons[j].left + comparisons[j].right;
	}
	return sum;
}

static uint64_t sum_of_object(const msgpack_object *object)
{
	uint64_t sum = 0;

	if (object->type == MSGPACK_OBJECT_BIN)
		return sum_of_bytes((const uint8_t *)object->via.bin.ptr, object->via.bin.size);
	for (uint32_t i = 0; i < object->via.array.size; i++) {
		const msgpack_object *item = &object->via.array.ptr[i];

		sum += item->type == MSGPACK_OBJECT_POSITIVE_INTEGER ? item->via.u64
								     : sum_of_object(item);
	}
	return sum;
}

static uint64_t read_message(const void *bytes, size_t size)
{
	msgpack_object report;

	msgpack_zone_clear(&zone);
	if (msgpack_unpack(bytes, size, NULL, &zone, &report) != MSGPACK_UNPACK_SUCCESS)
		horus_fail("the message is damaged");
	return sum_of_object(&report);
}

static uint64_t address(uint32_t index)
{
	return KERNEL_TEXT + 40 * index;
}

static struct comparison comparison(uint32_t index)
{
	return (struct comparison){address(index), index, 8 * index};
}

static void write_stub(const struct order *order)
{
	struct report *report = HORUS_BEGIN(reports, struct report);
	struct call *call = HORUS_ALLOC(reports, report->calls, order->calls);

	report->id = order->addresses;
	for (uint32_t i = 0; i < order->calls; i++, call++) {
		uint64_t *coverage = HORUS_ALLOC(reports, call->coverage, order->addresses);
		struct comparison *comparisons =
			HORUS_ALLOC(reports, call->comparisons, order->comparisons);

		call->number = i;
		call->result = 2 * i;
		memcpy(HORUS_ALLOC(reports, call->name, NAME_BYTES), NAME, NAME_BYTES);
		for (uint32_t j = 0, count = order->addresses; j < count; j++)
			coverage[j] = address(j);
		for (uint32_t j = 0, count = order->comparisons; j < count; j++)
			comparisons[j] = comparison(j);
	}
}

static void write_message(const struct order *order, msgpack_sbuffer *to)
{
	msgpack_packer out = {to, msgpack_sbuffer_write};

	msgpack_pack_array(&out, 2);
	msgpack_pack_uint64(&out, order->addresses);
	msgpack_pack_array(&out, order->calls);
	for (uint32_t i = 0; i < order->calls; i++) {
		msgpack_pack_array(&out, 5);
		msgpack_pack_uint32(&out, i);
		msgpack_pack_uint32(&out, 2 * i);
		msgpack_pack_bin(&out, NAME_BYTES);
		msgpack_pack_bin_body(&out, NAME, NAME_BYTES);
		msgpack_pack_array(&out, order->addresses);
		for (uint32_t j = 0; j < order->addresses; j++)
			msgpack_pack_uint64(&out, address(j));
		msgpack_pack_array(&out, order->comparisons);
		for (uint32_t j = 0; j < order->comparisons; j++) {
			msgpack_pack_array(&out, 3);
			msgpack_pack_uint64(&out, comparison(j).site);
			msgpack_pack_uint64(&out, comparison(j).left);
			msgpack_pack_uint64(&out, comparison(j).right);
		}
	}
}

static void through_port(bool reads, size_t size)
{
	for (ssize_t step, done = 0; (size_t)done < size; done += step) {
		step = reads ? read(port, buffer.data + done, size - done)
			     : write(port, buffer.data + done, size - done);
		if (step <= 0)
			horus_fail("the serial port failed: %s", strerror(errno));
	}
}

static uint64_t from_host(const struct order *order)
{
	const struct message *message = HORUS_ROOT(messages, struct message);

	if (order->way == STUB)
		return read_stub();
	if (order->way == SHARED_BUFFER)
		return read_message(HORUS_ARRAY(messages, message->bytes),
				    HORUS_LENGTH(message->bytes));
	through_port(true, order->message_bytes);
	return read_message(buffer.data, order->message_bytes);
}

static void to_host(const struct order *order)
{
	if (order->way == STUB) {
		write_stub(order);
	} else if (order->way == SHARED_BUFFER) {
		struct message *message = HORUS_BEGIN(messages, struct message);
		msgpack_sbuffer shared = {0, (char *)HORUS_ALLOC(messages, message->bytes, ROOM),
					  ROOM};

		write_message(order, &shared);
		HORUS_LENGTH(message->bytes) = shared.size;
	} else {
		buffer.size = 0;
		write_message(order, &buffer);
		through_port(false, buffer.size);
	}
}

static void run(const uint8_t *data, size_t size)
{
	struct order order = {0};

	memcpy(&order, data, horus_at_most(size, sizeof(order)));
	if (order.to_guest)
		HORUS_BEGIN(answers, struct answer)->sum = from_host(&order);
	else
		to_host(&order);
}

static int set_up(void)
{
	glob_t ports;

	reports = horus_new_stub(REPORT_STUB, ROOM);
	messages = horus_new_stub(MESSAGE_STUB, ROOM + HORUS_PAGE_SIZE);
	answers = horus_new_stub(ANSWER_STUB, HORUS_PAGE_SIZE);
	/* So that the baselines pay for no allocation and no page fault. */
	buffer = (msgpack_sbuffer){0, malloc(ROOM), ROOM};
	msgpack_zone_init(&zone, 4 * ROOM);
	while (glob("/dev/vport*p1", 0, NULL, &ports))
		usleep(1000);
	port = open(ports.gl_pathv[0], O_RDWR);
	return port < 0 ? -1 : 0;
}

HORUS_MAIN(run, .setup = set_up)
