// SPDX-License-Identifier: Apache-2.0
#include "proto/producer.h"

#include <errno.h>
#include <poll.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "proto/chunk_sink.h"

enum {
	SCRAPING_OFF = 2,
	MAX_WRITER_ID = 32767,
	/* Each try moves a block at least, unless traced is broken. */
	MAX_TRIES = 1000,
};

#define FAREWELL_NS (500 * NS_PER_MS)

/* A data source in one session, which is one writer with one buffer. */
struct instance {
	struct chunk_sink output;
	uint64_t id;
	/* NULL once it has stopped, while its last blocks wait for room. */
	void *state;
	/* The Sync whose reply will say that traced has made some, and how many were sent. */
	uint64_t room_request;
	int tries;
	LIST_ENTRY(instance) link;
};

struct producer {
	struct producer_setup setup;
	struct port port;
	uint64_t initialize_request, command_request, sync_request;
	bool registered, emulated;
	struct shared_memory memory;
	uint16_t last_writer_id;
	LIST_HEAD(, instance) instances;
};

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
			if (user->output.writer_id == producer->last_writer_id)
				break;
	} while (user);
	return producer->last_writer_id;
}

static void notify(struct producer *producer, enum port_method method, uint64_t instance_id)
{
	Pf__NotifyRequest request = PF__NOTIFY_REQUEST__INIT;

	request.has_instance_id = true;
	request.instance_id = instance_id;
	port_tell(&producer->port, method, &request.base);
}

static void end_instance(struct producer *producer, struct instance *instance)
{
	if (instance->state)
		producer->setup.handler->stop(instance->state);
	chunk_sink_close(&instance->output);
	LIST_REMOVE(instance, link);
	free(instance);
}

static int start(struct producer *producer, const Pf__Command__Start *command)
{
	if (!command->config || (!producer->emulated && !producer->memory.base) ||
	    find_instance(producer, command->instance_id))
		return -EPROTO;

	struct instance *instance = xcalloc(1, sizeof(*instance));

	instance->id = command->instance_id;
	chunk_sink_open(&instance->output, &producer->port,
			producer->emulated ? NULL : &producer->memory, fresh_writer_id(producer),
			command->config->target_buffer);
	LIST_INSERT_HEAD(&producer->instances, instance, link);
	instance->state = producer->setup.handler->start(producer->setup.context, command->config,
							 &instance->output.sink);
	if (!instance->state)
		end_instance(producer, instance);
	notify(producer, PORT_NOTIFY_STARTED, command->instance_id);
	return 0;
}

/* The last blocks count all that was lost, so traced hears of the stop only when it has them. */
static void finish_stopping(struct producer *producer, struct instance *instance)
{
	uint64_t id = instance->id;

	if (!chunk_sink_catch_up(&instance->output) && instance->tries++ < MAX_TRIES) {
		instance->room_request = port_call(&producer->port, PORT_SYNC, NULL);
		return;
	}
	end_instance(producer, instance);
	notify(producer, PORT_NOTIFY_STOPPED, id);
}

static void stop(struct producer *producer, uint64_t id)
{
	struct instance *instance = find_instance(producer, id);

	/* A session may end before its instances have started, and still waits for the answer. */
	if (!instance) {
		notify(producer, PORT_NOTIFY_STOPPED, id);
	} else if (instance->state) {
		instance->output.ending = true;
		producer->setup.handler->stop(instance->state);
		instance->state = NULL;
		finish_stopping(producer, instance);
	}
}

static void take_room(struct producer *producer, uint64_t request)
{
	struct instance *instance;

	LIST_FOREACH(instance, &producer->instances, link)
		if (!instance->state && instance->room_request == request)
			break;
	if (instance)
		finish_stopping(producer, instance);
}

static void call_each(struct producer *producer, const uint64_t *ids, size_t count,
		      void (*call)(void *instance))
{
	FOR_EACH(id, ids, count) {
		struct instance *instance = find_instance(producer, *id);

		if (instance && instance->state)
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
	take_room(producer, request);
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
	if (result < 0)
		producer->port.ipc.error = result;
	return result;
}

int producer_connect(const struct producer_setup *setup, struct producer **ret)
{
	struct producer *producer = xcalloc(1, sizeof(*producer));
	int error = port_connect(&producer->port, setup->address);

	producer->setup = *setup;
	if (error) {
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
		end_instance(producer, instance);
	}
	if (was_writing && !producer->port.ipc.error)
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
