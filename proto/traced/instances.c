// SPDX-License-Identifier: Apache-2.0
#include "proto/traced/instances.h"

#include <errno.h>

#include "base/alloc.h"
#include "proto/traced/chunk_sink.h"

enum {
	MAX_WRITER_ID = 32767,
	/* Attempts to send the last blocks. Each sends at least one, unless traced is broken. */
	MAX_TRIES = 1000,
};

/* Our data source in one tracing session. It writes to one of traced's buffers. */
struct instance {
	struct chunk_sink output;
	uint64_t id;
	/* The handler's state. NULL after the stop, while the last blocks wait for room. */
	void *state;
	/* The id of the pending Sync call, whose reply means that traced has freed pages. */
	uint64_t sync_request;
	int tries;
	LIST_ENTRY(instance) link;
};

static struct instance *find_instance(struct instances *instances, uint64_t id)
{
	struct instance *instance;

	LIST_FOREACH(instance, &instances->all, link)
		if (instance->id == id)
			break;
	return instance;
}

/* Writers with one id would overwrite each other's chunks, so reuse ids as late as possible. */
static uint16_t next_unused_writer_id(struct instances *instances)
{
	struct instance *user;

	do {
		instances->last_writer_id = instances->last_writer_id % MAX_WRITER_ID + 1;
		LIST_FOREACH(user, &instances->all, link)
			if (user->output.writer_id == instances->last_writer_id)
				break;
	} while (user);
	return instances->last_writer_id;
}

static void notify_traced(struct instances *instances, enum port_method method,
			  uint64_t instance_id)
{
	Pf__NotifyRequest request = PF__NOTIFY_REQUEST__INIT;

	request.has_instance_id = true;
	request.instance_id = instance_id;
	port_call_without_reply(instances->port, method, &request.base);
}

static void stop_and_free_instance(struct instances *instances, struct instance *instance)
{
	const struct producer_handler *handler = instances->handler;

	if (instance->state && handler->leave)
		handler->leave(instance->state);
	if (instance->state)
		handler->stop(instance->state);
	chunk_sink_close(&instance->output);
	LIST_REMOVE(instance, link);
	free(instance);
}

static int start_instance(struct instances *instances, const Pf__Command__Start *command)
{
	if (!command->config || (!instances->emulated && !instances->memory->base) ||
	    find_instance(instances, command->instance_id))
		return -EPROTO;

	struct instance *instance = xcalloc(1, sizeof(*instance));

	instance->id = command->instance_id;
	chunk_sink_open(&instance->output, instances->port,
			instances->emulated ? NULL : instances->memory,
			next_unused_writer_id(instances), command->config->target_buffer);
	LIST_INSERT_HEAD(&instances->all, instance, link);
	instance->state = instances->handler->start(instances->context, command->config,
						    &instance->output.sink);
	if (!instance->state)
		stop_and_free_instance(instances, instance);
	notify_traced(instances, PORT_NOTIFY_STARTED, command->instance_id);
	return 0;
}

/* The last blocks hold the loss counts, so report the stop only after they have been sent. */
static void send_last_blocks_then_report_stop(struct instances *instances,
					      struct instance *instance)
{
	uint64_t id = instance->id;

	if (!chunk_sink_send_held(&instance->output) && instance->tries++ < MAX_TRIES) {
		instance->sync_request = port_call(instances->port, PORT_SYNC, NULL);
		return;
	}
	stop_and_free_instance(instances, instance);
	notify_traced(instances, PORT_NOTIFY_STOPPED, id);
}

static void stop_instance(struct instances *instances, uint64_t id)
{
	struct instance *instance = find_instance(instances, id);

	/* A session may end before its instances start, and traced still expects an answer. */
	if (!instance) {
		notify_traced(instances, PORT_NOTIFY_STOPPED, id);
	} else if (instance->state) {
		instance->output.ending = true;
		instances->handler->stop(instance->state);
		instance->state = NULL;
		send_last_blocks_then_report_stop(instances, instance);
	}
}

void instances_handle_reply(struct instances *instances, uint64_t request)
{
	struct instance *instance;

	LIST_FOREACH(instance, &instances->all, link)
		if (!instance->state && instance->sync_request == request)
			break;
	if (instance)
		send_last_blocks_then_report_stop(instances, instance);
}

static void call_for_each_instance(struct instances *instances, const uint64_t *ids, size_t count,
				   void (*call)(void *instance))
{
	FOR_EACH(id, ids, count) {
		struct instance *instance = find_instance(instances, *id);

		if (instance && instance->state)
			call(instance->state);
	}
}

static void flush_instances(struct instances *instances, const Pf__Command__Flush *command)
{
	Pf__CommitDataRequest request = PF__COMMIT_DATA_REQUEST__INIT;

	call_for_each_instance(instances, command->instance_ids, command->n_instance_ids,
			       instances->handler->flush);
	request.has_flush_request_id = true;
	request.flush_request_id = command->request_id;
	port_call_without_reply(instances->port, PORT_COMMIT_DATA, &request.base);
}

int instances_handle_command(struct instances *instances, const Pf__Command *command)
{
	switch (command->command_case) {
	case PF__COMMAND__COMMAND_START:
		return start_instance(instances, command->start);
	case PF__COMMAND__COMMAND_STOP:
		stop_instance(instances, command->stop->instance_id);
		break;
	case PF__COMMAND__COMMAND_FLUSH:
		flush_instances(instances, command->flush);
		break;
	case PF__COMMAND__COMMAND_CLEAR_INCREMENTAL_STATE:
		call_for_each_instance(instances, command->clear_incremental_state->instance_ids,
				       command->clear_incremental_state->n_instance_ids,
				       instances->handler->clear_incremental_state);
		break;
	default:
		break;
	}
	return 0;
}

void instances_done(struct instances *instances)
{
	for (struct instance *instance = LIST_FIRST(&instances->all), *next; instance;
	     instance = next) {
		next = LIST_NEXT(instance, link);
		stop_and_free_instance(instances, instance);
	}
}
