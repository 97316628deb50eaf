// SPDX-License-Identifier: Apache-2.0
/* A "trace writer" in traced's terms: sends each block as a chunk to one of traced's buffers. */
#pragma once

#include <stdbool.h>

#include "proto/traced/port.h"
#include "proto/traced/shared_memory.h"

/* The shared memory size to ask for, or else the send queue's limit. Unused pages take no RAM. */
#define SHARED_SIZE (4 * 1024 * 1024)

struct chunk_sink {
	struct sink sink;
	struct port *port;
	/* NULL if traced shares no memory, in which case chunks go through the socket. */
	struct shared_memory *memory;
	uint32_t target_buffer, next_chunk_id;
	uint16_t writer_id;
	/* Set it before the last blocks, so that they wait in `held` if traced has no room. */
	bool ending;
	struct block *held;
	size_t held_count, held_sent;
};

void chunk_sink_open(struct chunk_sink *self, struct port *port, struct shared_memory *memory,
		     uint16_t writer_id, uint32_t target_buffer);
/* Sends as many of the held blocks as there is room for. Returns true if none is left. */
bool chunk_sink_send_held(struct chunk_sink *self);
void chunk_sink_close(struct chunk_sink *self);
