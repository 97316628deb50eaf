// SPDX-License-Identifier: Apache-2.0
/* What traced calls a trace writer: it makes a chunk of each block, for one of traced's buffers. */
#pragma once

#include <stdbool.h>

#include "proto/traced/port.h"
#include "proto/traced/shared_memory.h"

/* Only the pages in use are resident. Under emulation it bounds the queue instead. */
#define SHARED_SIZE (4 * 1024 * 1024)

struct chunk_sink {
	struct sink sink;
	struct port *port;
	/* NULL where traced emulates it, and chunks go through the socket. */
	struct shared_memory *memory;
	uint32_t target_buffer, next_chunk_id;
	uint16_t writer_id;
	/* Set it before the last blocks. With no room they are then held, not refused. */
	bool ending;
	struct block *held;
	size_t held_count, held_sent;
};

void chunk_sink_open(struct chunk_sink *self, struct port *port, struct shared_memory *memory,
		     uint16_t writer_id, uint32_t target_buffer);
/* Sends as many of the held blocks as there is room for, and gives whether that was all. */
bool chunk_sink_catch_up(struct chunk_sink *self);
void chunk_sink_close(struct chunk_sink *self);
