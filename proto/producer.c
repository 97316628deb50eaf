// SPDX-License-Identifier: Apache-2.0
#include "proto/producer.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "proto/port.h"
#include "proto/shared_memory.h"

enum {
	/* Only the pages in use are resident. Under emulation it bounds the queue instead. */
	SHARED_SIZE = 4 * 1024 * 1024,
	SCRAPING_OFF = 2,
	MAX_WRITER_ID = 32767,
};

#define FAREWELL_NS (500 * NS_PER_MS)

/* A data source in one session, which is one writer with one buffer. */
struct instance {
	struct sink sink;
	struct producer *producer;
	uint64_t id;
	uint32_t target_buffer, next_chunk_id;
	uint16_t writer_id;
	void *state;
	LIST_ENTRY(instance) link;
};

struct producer {
	struct producer_setup setup;
	struct port port;
	uint64_t initialize_request, command_request, sync_request;
	bool registered, emulated, lost;
	struct shared_memory memory;
	uint16_t last_writer_id;
	LIST_HEAD(, instance) instances;
};

static int instance_write(struct sink *sink, const struct block *block)
{
	struct instance *instance = CONTAINER_OF(sink, struct instance, sink);
	struct producer *producer = instance->producer;
	struct chunk chunk = { instance->next_chunk_id, instance->writer_id, block };
	Pf__CommitDataRequest request = PF__COMMIT_DATA_REQUEST__INIT;
	Pf__CommitDataRequest__Chunk move = PF__COMMIT_DATA_REQUEST__CHUNK__INIT, *moves = &move;
	uint8_t inline_chunk[SHARED_MAX_PAGE];

	if (producer->lost || producer->port.ipc.error)
		return -ECONNRESET;
	if (ipc_send_queued(&producer->port.ipc) > SHARED_SIZE)
		return -ENOBUFS;
	if (producer->emulated) {
		move.has_data = true;
		move.data =
			(ProtobufCBinaryData){ chunk_encode(&chunk, inline_chunk), inline_chunk };
	} else {
		int page = shared_memory_store(&producer->memory, &chunk);

		if (page < 0)
			return page;
		move.has_page = move.has_chunk = true;
		move.page = (uint32_t)page;
	}
	move.has_target_buffer = true;
	move.target_buffer = instance->target_buffer;
	request.n_chunks_to_move = 1;
	request.chunks_to_move = &moves;
	port_tell(&producer->port, PORT_COMMIT_DATA, &request.base);
	instance->next_chunk_id++;
	return 0;
}

static struct instance *find_instance(struct producer *producer, uint64_t id)
{
	struct instance *instance;

	LIST_FOREACH(instance, &producer->instances, link)
		if (instance->id == id)
			break;
	return instance;
}

/* Two writers with one id would overwrite each other's chunks, so ids are reused last of all. */
static uint16_t fresh_writer_id(struct producer *producer)
{
	struct instance *user;

	do {
		producer->last_writer_id = producer->last_writer_id % MAX_WRITER_ID + 1;
		LIST_FOREACH(user, &producer->instances, link)
			if (user->writer_id == producer->last_writer_id)
				break;
	} while (user);
	return producer->last_writer_id;
}

static void tell_writer(struct instance *instance, enum port_method method)
{
	Pf__TraceWriterRequest request = PF__TRACE_WRITER_REQUEST__INIT;

	request.has_trace_writer_id = true;
	request.trace_writer_id = instance->writer_id;
	request.has_target_buffer = method == PORT_REGISTER_TRACE_WRITER;
	request.target_buffer = instance->target_buffer;
	port_tell(&instance->producer->port, method, &request.base);
}

static void notify(struct producer *producer, enum port_method method, uint64_t instance_id)
{
	Pf__NotifyRequest request = PF__NOTIFY_REQUEST__INIT;

	request.has_instance_id = true;
	request.instance_id = instance_id;
	port_tell(&producer->port, method, &request.base);
}

static void end_instance(struct instance *instance)
{
	if (instance->state)
		instance->producer->setup.handler->stop(instance->state);
	tell_writer(instance, PORT_UNREGISTER_TRACE_WRITER);
	LIST_REMOVE(instance, link);
	free(instance);
}

static int start(struct producer *producer, const Pf__Command__Start *command)
{
	if (!command->config || (!producer->emulated && !producer->memory.base) ||
	    find_instance(producer, command->instance_id))
		return -EPROTO;

	struct instance *instance = xcalloc(1, sizeof(*instance));
	size_t page_size = producer->emulated ? SHARED_MAX_PAGE
					      : MIN(producer->memory.page_size, SHARED_MAX_PAGE);

	*instance = (struct instance){
		.sink = { instance_write, FRAMING_CHUNK,
			  page_size - PAGE_HEADER_SIZE - CHUNK_HEADER_SIZE },
		.producer = producer,
		.id = command->instance_id,
		.target_buffer = command->config->target_buffer,
		.writer_id = fresh_writer_id(producer),
	};
	LIST_INSERT_HEAD(&producer->instances, instance, link);
	tell_writer(instance, PORT_REGISTER_TRACE_WRITER);
	instance->state = producer->setup.handler->start(producer->setup.context, command->config,
							 &instance->sink);
	if (!instance->state)
		end_instance(instance);
	notify(producer, PORT_NOTIFY_STARTED, command->instance_id);
	return 0;
}

/* A session may end before its instances have started, and still waits for the answer. */
static void stop(struct producer *producer, uint64_t id)
{
	struct instance *instance = find_instance(producer, id);

	if (instance)
		end_instance(instance);
	notify(producer, PORT_NOTIFY_STOPPED, id);
}

static void call_each(struct producer *producer, const uint64_t *ids, size_t count,
		      void (*call)(void *instance))
{
	FOR_EACH(id, ids, count) {
		struct instance *instance = find_instance(producer, *id);

		if (instance)
			call(instance->state);
	}
}

static void flush(struct producer *producer, const Pf__Command__Flush *command)
{
	Pf__CommitDataRequest request = PF__COMMIT_DATA_REQUEST__INIT;

	call_each(producer, command->instance_ids, command->n_instance_ids,
		  producer->setup.handler->flush);
	request.has_flush_request_id = true;
	request.flush_request_id = command->request_id;
	port_tell(&producer->port, PORT_COMMIT_DATA, &request.base);
}

static int set_up_memory(struct producer *producer, const Pf__Command__SetupTracing *command)
{
	AUTO_CLOSE int fd = producer->port.ipc.received_fd;

	producer->port.ipc.received_fd = -1;
	if (producer->emulated || producer->memory.base)
		return 0;
	/* The kernel leaves the descriptor out when we have too many. */
	return fd < 0 ? -EMFILE
		      : shared_memory_map(&producer->memory, fd,
					  (size_t)command->page_size_kb * 1024);
}

static int obey(struct producer *producer, ProtobufCBinaryData packed)
{
	Pf__Command *command = pf__command__unpack(NULL, packed.len, packed.data);
	int error = 0;

	if (!command)
		return -EPROTO;
	switch (command->command_case) {
	case PF__COMMAND__COMMAND_SETUP_TRACING:
		error = set_up_memory(producer, command->setup_tracing);
		break;
	case PF__COMMAND__COMMAND_START:
		error = start(producer, command->start);
		break;
	case PF__COMMAND__COMMAND_STOP:
		stop(producer, command->stop->instance_id);
		break;
	case PF__COMMAND__COMMAND_FLUSH:
		flush(producer, command->flush);
		break;
	case PF__COMMAND__COMMAND_CLEAR_INCREMENTAL_STATE:
		call_each(producer, command->clear_incremental_state->instance_ids,
			  command->clear_incremental_state->n_instance_ids,
			  producer->setup.handler->clear_incremental_state);
		break;
	default:
		break;
	}
	pf__command__free_unpacked(command, NULL);
	return error;
}

static void introduce(struct producer *producer)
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

	for (const char *const *name = producer->setup.data_sources; *name; name++) {
		Pf__RegisterDataSourceRequest request = PF__REGISTER_DATA_SOURCE_REQUEST__INIT;
		Pf__DataSourceDescriptor source = PF__DATA_SOURCE_DESCRIPTOR__INIT;

		source.name = (char *)*name;
		source.has_will_notify_on_start = source.will_notify_on_start = true;
		source.has_will_notify_on_stop = source.will_notify_on_stop = true;
		source.has_handles_incremental_state_clear =
			source.handles_incremental_state_clear = true;
		request.descriptor = &source;
		port_tell(&producer->port, PORT_REGISTER_DATA_SOURCE, &request.base);
	}
	producer->sync_request = port_call(&producer->port, PORT_SYNC, NULL);
}

static int take_reply(struct producer *producer, uint64_t request,
		      const Pf__InvokeMethodReply *reply)
{
	ProtobufCBinaryData packed = reply->reply_proto;

	if (!reply->success)
		return -EPROTO;
	if (request == producer->command_request)
		return obey(producer, packed);
	if (request == producer->sync_request)
		producer->registered = true;
	if (request == producer->initialize_request) {
		Pf__InitializeConnectionReply *terms =
			pf__initialize_connection_reply__unpack(NULL, packed.len, packed.data);

		if (!terms)
			return -EPROTO;
		producer->emulated = terms->use_shmem_emulation;
		pf__initialize_connection_reply__free_unpacked(terms, NULL);
	}
	return 0;
}

static int take_frame(struct producer *producer, const Pf__Frame *frame)
{
	if (frame->message_case == PF__FRAME__MESSAGE_INVOKE_METHOD_REPLY)
		return take_reply(producer, frame->request_id, frame->invoke_method_reply);
	if (frame->message_case != PF__FRAME__MESSAGE_BIND_SERVICE_REPLY ||
	    producer->initialize_request)
		return 0;

	int error = port_bind(&producer->port, frame->bind_service_reply);

	if (!error)
		introduce(producer);
	return error;
}

int producer_process(struct producer *producer)
{
	int result = ipc_exchange(&producer->port.ipc);
	Pf__Frame *frame;

	while (result == 0 && (result = ipc_next_frame(&producer->port.ipc, &frame)) > 0) {
		result = take_frame(producer, frame);
		pf__frame__free_unpacked(frame, NULL);
	}
	producer->lost = result < 0;
	return result;
}

int producer_connect(const struct producer_setup *setup, struct producer **ret)
{
	struct producer *producer = xcalloc(1, sizeof(*producer));
	int error = port_connect(&producer->port, setup->address);

	producer->setup = *setup;
	if (error) {
		producer->lost = true;
		producer_free(producer);
		return error;
	}
	*ret = producer;
	return 0;
}

/* traced may throw away what it has not read when the socket closes, so wait until it has. */
static void await_delivery(struct producer *producer)
{
	uint64_t request = port_call(&producer->port, PORT_SYNC, NULL);
	int64_t deadline_ns = now_ns() + FAREWELL_NS;
	bool delivered = false;

	while (!delivered && now_ns() < deadline_ns) {
		struct pollfd wait = { producer_fd(producer), producer_events(producer), 0 };
		Pf__Frame *frame;

		if (poll(&wait, 1, FAREWELL_NS / NS_PER_MS) <= 0 ||
		    ipc_exchange(&producer->port.ipc) < 0)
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

	bool was_writing = !LIST_EMPTY(&producer->instances);

	for (struct instance *instance = LIST_FIRST(&producer->instances), *next; instance;
	     instance = next) {
		next = LIST_NEXT(instance, link);
		end_instance(instance);
	}
	if (was_writing && !producer->lost)
		await_delivery(producer);
	ipc_close(&producer->port.ipc);
	shared_memory_unmap(&producer->memory);
	free(producer);
}

int producer_fd(const struct producer *producer)
{
	return producer->port.ipc.fd;
}

short producer_events(const struct producer *producer)
{
	return ipc_has_queued(&producer->port.ipc) ? POLLIN | POLLOUT : POLLIN;
}

bool producer_is_registered(const struct producer *producer)
{
	return producer->registered;
}

void producer_trigger(struct producer *producer, const char *name)
{
	Pf__ActivateTriggersRequest request = PF__ACTIVATE_TRIGGERS_REQUEST__INIT;

	request.n_trigger_names = 1;
	request.trigger_names = (char **)&name;
	if (producer->registered)
		port_tell(&producer->port, PORT_ACTIVATE_TRIGGERS, &request.base);
}
