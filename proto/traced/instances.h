// SPDX-License-Identifier: Apache-2.0
/* The data source instances of one connection, which traced starts, flushes and stops. */
#pragma once

#include "base/queue.h"
#include "proto/traced/port.h"
#include "proto/traced/producer_handler.h"
#include "proto/traced/shared_memory.h"

struct instances {
	const struct producer_handler *handler;
	void *context;
	struct port *port;
	struct shared_memory *memory;
	/* True if traced shares no memory, as over TCP. */
	bool emulated;
	uint16_t last_writer_id;
	LIST_HEAD(, instance) all;
};

/* Handles traced's start, stop, flush and clear commands, and ignores the others. */
int instances_handle_command(struct instances *instances, const Pf__Command *command);
/* Call for each reply, since an instance that is stopping may be waiting for it. */
void instances_handle_reply(struct instances *instances, uint64_t request);
/* Stops all instances. */
void instances_done(struct instances *instances);
