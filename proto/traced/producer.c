// SPDX-License-Identifier: Apache-2.0
#include "proto/traced/producer.h"

#include <errno.h>
#include <poll.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "proto/traced/chunk_sink.h"
#include "proto/traced/instances.h"

#define SCRAPING_OFF 2

#define DELIVERY_TIMEOUT_NS (500 * NS_PER_MS)

struct producer {
	const char *const *data_sources;
	struct port port;
	uint64_t initialize_request, command_request, sync_request;
	bool registered;
	struct shared_memory memory;
	struct instances instances;
};

static int map_shared_memory(struct producer *producer, const Pf__Command__SetupTracing *command)
{
	AUTO_CLOSE int fd = producer->port.ipc.received_fd;

	producer->port.ipc.received_fd = -1;
	if (producer->instances.emulated || producer->memory.base)
		return 0;
	/* The kernel drops a passed descriptor if this process has too many open. */
	return fd < 0 ? -EMFILE
		      : shared_memory_map(&producer->memory, fd,
					  (size_t)command->page_size_kb * 1024);
}

static int handle_command(struct producer *producer, ProtobufCBinaryData packed)
{
	AUTO_MESSAGE Pf__Command *command = pf__command__unpack(NULL, packed.len, packed.data);

	if (!command)
		return -EPROTO;
	if (command->command_case == PF__COMMAND__COMMAND_SETUP_TRACING)
		return map_shared_memory(producer, command->setup_tracing);
	return instances_handle_command(&producer->instances, command);
}

static void register_producer(struct producer *producer)
{
	Pf__InitializeConnectionRequest hello = PF__INITIALIZE_CONNECTION_REQUEST__INIT;

	hello.has_page_size_hint_bytes = hello.has_size_hint_bytes = hello.has_smb_scraping_mode =
		true;
	hello.page_size_hint_bytes = SHARED_MAX_PAGE;
	hello.size_hint_bytes = SHARED_SIZE;
	hello.producer_name = "railtrace";
	hello.smb_scraping_mode = SCRAPING_OFF;
	producer->initialize_request =
		port_call(&producer->port, PORT_INITIALIZE_CONNECTION, &hello.base);
	producer->command_request = port_call(&producer->port, PORT_GET_ASYNC_COMMAND, NULL);

	for (const char *const *name = producer->data_sources; *name; name++) {
		Pf__RegisterDataSourceRequest request = PF__REGISTER_DATA_SOURCE_REQUEST__INIT;
		Pf__DataSourceDescriptor source = PF__DATA_SOURCE_DESCRIPTOR__INIT;

		source.name = (char *)*name;
		source.has_will_notify_on_start = source.will_notify_on_start = true;
		source.has_will_notify_on_stop = source.will_notify_on_stop = true;
		source.has_handles_incremental_state_clear =
			source.handles_incremental_state_clear = true;
		request.descriptor = &source;
		port_call_without_reply(&producer->port, PORT_REGISTER_DATA_SOURCE, &request.base);
	}
	producer->sync_request = port_call(&producer->port, PORT_SYNC, NULL);
}

static int handle_method_reply(struct producer *producer, uint64_t request,
			       const Pf__InvokeMethodReply *reply)
{
	ProtobufCBinaryData packed = reply->reply_proto;

	if (!reply->success)
		return -EPROTO;
	if (request == producer->command_request)
		return handle_command(producer, packed);
	instances_handle_reply(&producer->instances, request);
	if (request == producer->sync_request)
		producer->registered = true;
	if (request == producer->initialize_request) {
		AUTO_MESSAGE Pf__InitializeConnectionReply *settings =
			pf__initialize_connection_reply__unpack(NULL, packed.len, packed.data);

		if (!settings)
			return -EPROTO;
		producer->instances.emulated = settings->use_shmem_emulation;
	}
	return 0;
}

static int handle_frame(struct producer *producer, const Pf__Frame *frame)
{
	if (frame->message_case == PF__FRAME__MESSAGE_INVOKE_METHOD_REPLY)
		return handle_method_reply(producer, frame->request_id, frame->invoke_method_reply);
	if (frame->message_case != PF__FRAME__MESSAGE_BIND_SERVICE_REPLY ||
	    producer->initialize_request)
		return 0;

	int error = port_handle_bind_reply(&producer->port, frame->bind_service_reply);

	if (!error)
		register_producer(producer);
	return error;
}

int producer_process_messages(struct producer *producer)
{
	int result = ipc_send_and_receive(&producer->port.ipc);
	Pf__Frame *frame;

	while (result == 0 && (result = ipc_next_frame(&producer->port.ipc, &frame)) > 0) {
		result = handle_frame(producer, frame);
		pf__frame__free_unpacked(frame, NULL);
	}
	if (result < 0)
		producer->port.ipc.error = result;
	return result;
}

int producer_connect(const struct producer_setup *setup, struct producer **ret)
{
	struct producer *producer = xcalloc(1, sizeof(*producer));
	int error = port_connect(&producer->port, setup->address);

	producer->data_sources = setup->data_sources;
	producer->instances = (struct instances){ setup->handler, setup->context, &producer->port,
						  &producer->memory };
	if (error) {
		producer_free(producer);
		return error;
	}
	*ret = producer;
	return 0;
}

/* traced may throw away what it has not read when the socket closes, so wait until it has. */
static void wait_until_traced_has_read_all(struct producer *producer)
{
	uint64_t request = port_call(&producer->port, PORT_SYNC, NULL);
	int64_t deadline_ns = now_ns() + DELIVERY_TIMEOUT_NS;
	bool delivered = false;

	while (!delivered && now_ns() < deadline_ns) {
		struct pollfd wait = { producer_fd(producer), producer_poll_events(producer), 0 };
		Pf__Frame *frame;

		if (poll(&wait, 1, DELIVERY_TIMEOUT_NS / NS_PER_MS) <= 0 ||
		    ipc_send_and_receive(&producer->port.ipc) < 0)
			return;
		while (ipc_next_frame(&producer->port.ipc, &frame) > 0) {
			delivered |= frame->request_id == request;
			pf__frame__free_unpacked(frame, NULL);
		}
	}
}

void producer_free(struct producer *producer)
{
	if (!producer)
		return;

	bool was_writing = !LIST_EMPTY(&producer->instances.all);

	instances_done(&producer->instances);
	if (was_writing && !producer->port.ipc.error)
		wait_until_traced_has_read_all(producer);
	port_close(&producer->port);
	shared_memory_unmap(&producer->memory);
	free(producer);
}

int producer_fd(const struct producer *producer)
{
	return producer->port.ipc.fd;
}

short producer_poll_events(const struct producer *producer)
{
	return ipc_has_queued(&producer->port.ipc) ? POLLIN | POLLOUT : POLLIN;
}

bool producer_is_registered(const struct producer *producer)
{
	return producer->registered;
}

void producer_fire_trigger(struct producer *producer, const char *name)
{
	Pf__ActivateTriggersRequest request = PF__ACTIVATE_TRIGGERS_REQUEST__INIT;

	request.n_trigger_names = 1;
	request.trigger_names = (char **)&name;
	if (producer->registered)
		port_call_without_reply(&producer->port, PORT_ACTIVATE_TRIGGERS, &request.base);
}
