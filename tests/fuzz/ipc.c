// SPDX-License-Identifier: Apache-2.0
/*
 * Plays traced to a producer. The input is a byte of options, and then steps: each a byte for its
 * kind, a byte for its size, and that many bytes.
 */
#include <endian.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "proto/traced/ipc.h"
#include "proto/traced/producer.h"
#include "proto/traced/shared_memory.h"
#include "tests/fuzz/fuzz.h"

enum option {
	SHAKE_HANDS = 1,
	EMULATE_MEMORY = 2,
};

enum step {
	SEND_BYTES,
	SEND_FRAME,
	SEND_COMMAND,
	SEND_COMMAND_WITH_MEMORY,
	FREE_PAGES,
	TRIGGER,
	STEP_COUNT,
};

enum {
	MEMORY_SIZE = 64 * 1024,
	INITIALIZE_REQUEST = 2,
	COMMAND_REQUEST = 3,
};

struct service {
	struct ipc ipc;
	struct producer *producer;
	int memory, error;
	uint64_t last_request_id;
	size_t instances;
};

struct instance {
	struct service *service;
	struct sink *sink;
};

static void write_block(void *state)
{
	static uint8_t data[SHARED_MAX_PAGE];
	struct sink *sink = ((struct instance *)state)->sink;

	CHECK(sink->block_size >= SINK_MIN_BLOCK && sink->block_size < sizeof(data));
	for (size_t size = sink->block_size; size; size /= 16) {
		int error = sink->write(sink, &(struct block){ data, size, 1 });

		CHECK(!error || error == -ENOBUFS || error == -ECONNRESET);
	}
}

static void *start(void *context, const Pf__DataSourceConfig *config, struct sink *sink)
{
	if (config->android_power_config && !config->target_buffer)
		return NULL;

	struct instance *instance = xcalloc(1, sizeof(*instance));

	*instance = (struct instance){ context, sink };
	instance->service->instances++;
	return instance;
}

static void stop(void *state)
{
	write_block(state);
	((struct instance *)state)->service->instances--;
	free(state);
}

/* Whatever it was told, the producer says only whole frames, numbered in order. */
static void check_answers(struct service *service)
{
	struct pollfd answers = { service->ipc.fd, POLLIN };
	Pf__Frame *frame;
	int result;

	while (poll(&answers, 1, 0) > 0 && ipc_send_and_receive(&service->ipc) == 0) {
		while ((result = ipc_next_frame(&service->ipc, &frame)) > 0) {
			CHECK(frame->request_id == ++service->last_request_id);
			CHECK(frame->message_case == (frame->request_id == 1
							      ? PF__FRAME__MESSAGE_BIND_SERVICE
							      : PF__FRAME__MESSAGE_INVOKE_METHOD));
			pf__frame__free_unpacked(frame, NULL);
		}
		CHECK(result == 0);
	}
}

static void send_bytes(struct service *service, const void *data, size_t size, bool with_memory)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
	struct msghdr message = { .msg_iov = &(struct iovec){ (void *)data, size }, 1 };

	if (with_memory) {
		struct cmsghdr *rights = (struct cmsghdr *)control;

		*rights = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
		memcpy(CMSG_DATA(rights), &service->memory, sizeof(int));
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
	}
	CHECK(sendmsg(service->ipc.fd, &message, 0) == (ssize_t)size);
	service->error = service->error ?: producer_process_messages(service->producer);
	CHECK(service->error <= 0);
	check_answers(service);
}

static void send_length(struct service *service, size_t size)
{
	send_bytes(service, &(uint32_t){ htole32((uint32_t)size) }, sizeof(uint32_t), false);
}

static void send_frame(struct service *service, const Pf__Frame *frame, bool with_memory)
{
	AUTO_FREE uint8_t *packed = xcalloc(1, pf__frame__get_packed_size(frame));
	size_t size = pf__frame__pack(frame, packed);

	send_length(service, size);
	send_bytes(service, packed, size, with_memory);
}

static void reply(struct service *service, uint64_t request, const uint8_t *data, size_t size,
		  bool with_memory)
{
	Pf__InvokeMethodReply answer = PF__INVOKE_METHOD_REPLY__INIT;
	Pf__Frame frame = PF__FRAME__INIT;

	answer.has_success = answer.success = answer.has_reply_proto = frame.has_request_id = true;
	answer.reply_proto = (ProtobufCBinaryData){ size, (uint8_t *)data };
	frame.request_id = request;
	frame.message_case = PF__FRAME__MESSAGE_INVOKE_METHOD_REPLY;
	frame.invoke_method_reply = &answer;
	send_frame(service, &frame, with_memory);
}

static void shake_hands(struct service *service, bool emulate)
{
	static char *const names[] = {
		"InitializeConnection",	   "GetAsyncCommand",
		"RegisterDataSource",	   "RegisterTraceWriter",
		"UnregisterTraceWriter",   "CommitData",
		"NotifyDataSourceStarted", "NotifyDataSourceStopped",
		"ActivateTriggers",	   "Sync",
	};
	Pf__BindServiceReply__Method methods[COUNT_OF(names)], *list[COUNT_OF(names)];
	Pf__BindServiceReply bound = PF__BIND_SERVICE_REPLY__INIT;
	Pf__Frame frame = PF__FRAME__INIT;
	const uint8_t terms[] = { 3 << 3, emulate };

	for (uint32_t i = 0; i < COUNT_OF(names); i++) {
		pf__bind_service_reply__method__init(list[i] = &methods[i]);
		methods[i].has_id = true;
		methods[i].id = i + 1;
		methods[i].name = names[i];
	}
	bound.has_success = bound.success = true;
	bound.methods = list;
	bound.n_methods = COUNT_OF(list);
	frame.message_case = PF__FRAME__MESSAGE_BIND_SERVICE_REPLY;
	frame.bind_service_reply = &bound;
	send_frame(service, &frame, false);
	reply(service, INITIALIZE_REQUEST, terms, sizeof(terms), false);
	CHECK(!service->error);
}

static void take_step(struct service *service, enum step step, const uint8_t *data, size_t size)
{
	if (step == SEND_FRAME)
		send_length(service, size);
	if (step == SEND_BYTES || step == SEND_FRAME)
		send_bytes(service, data, size, false);
	else if (step == FREE_PAGES)
		CHECK(!ftruncate(service->memory, 0) && !ftruncate(service->memory, MEMORY_SIZE));
	else if (step == TRIGGER)
		producer_fire_trigger(service->producer, "spike");
	else
		reply(service, COMMAND_REQUEST, data, size, step == SEND_COMMAND_WITH_MEMORY);
}

static void connect_producer(struct service *service)
{
	static const char *const data_sources[] = { "railtrace", NULL };
	static const struct producer_handler handler = { start, write_block, write_block, stop };
	static struct address address;
	AUTO_FREE char *path = fuzz_path("producer");
	AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	CHECK(address_parse(path, &address) == 0);
	CHECK(bind(listener, (struct sockaddr *)&address.storage, address.length) == 0);
	CHECK(listen(listener, 1) == 0);
	CHECK(producer_connect(
		      &(struct producer_setup){ &address, data_sources, &handler, service },
		      &service->producer) == 0);
	service->ipc =
		(struct ipc){ accept4(listener, NULL, NULL, SOCK_NONBLOCK), .received_fd = -1 };
	unlink(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct service service = { .memory = memfd_create("pages", 0) };

	CHECK(ftruncate(service.memory, MEMORY_SIZE) == 0);
	connect_producer(&service);
	if (size && data[0] & SHAKE_HANDS)
		shake_hands(&service, data[0] & EMULATE_MEMORY);
	for (size_t at = 1; at + 2 <= size && !service.error; at += 2U + data[at + 1])
		take_step(&service, data[at] % STEP_COUNT, data + at + 2,
			  MIN(data[at + 1], size - at - 2));
	/* Else the producer would wait to hear that its last data has arrived. */
	shutdown(service.ipc.fd, SHUT_WR);
	producer_free(service.producer);
	CHECK(!service.instances);
	check_answers(&service);
	ipc_close(&service.ipc);
	close(service.memory);
	return 0;
}
