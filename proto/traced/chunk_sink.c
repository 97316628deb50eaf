// SPDX-License-Identifier: Apache-2.0
#include "proto/traced/chunk_sink.h"

#include <errno.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "proto/producer_port.pb-c.h"

static int send_block_as_chunk(struct chunk_sink *self, const struct block *block)
{
	struct chunk chunk = { self->next_chunk_id, self->writer_id, block };
	Pf__CommitDataRequest request = PF__COMMIT_DATA_REQUEST__INIT;
	Pf__CommitDataRequest__Chunk move = PF__COMMIT_DATA_REQUEST__CHUNK__INIT, *moves = &move;
	uint8_t inline_chunk[SHARED_MAX_PAGE];

	if (self->port->ipc.error)
		return -ECONNRESET;
	if (ipc_send_queued(&self->port->ipc) > SHARED_SIZE)
		return -ENOBUFS;
	if (self->memory) {
		int page = shared_memory_store(self->memory, &chunk);

		if (page < 0)
			return page;
		move.has_page = move.has_chunk = true;
		move.page = (uint32_t)page;
	} else {
		move.has_data = true;
		move.data =
			(ProtobufCBinaryData){ chunk_encode(&chunk, inline_chunk), inline_chunk };
	}
	move.has_target_buffer = true;
	move.target_buffer = self->target_buffer;
	request.n_chunks_to_move = 1;
	request.chunks_to_move = &moves;
	port_call_without_reply(self->port, PORT_COMMIT_DATA, &request.base);
	self->next_chunk_id++;
	return 0;
}

static int send_or_hold_block(struct sink *sink, const struct block *block)
{
	struct chunk_sink *self = CONTAINER_OF(sink, struct chunk_sink, sink);
	int error = self->held_count ? -ENOBUFS : send_block_as_chunk(self, block);
	struct bytes copy = {};

	if (error != -ENOBUFS || !self->ending)
		return error;
	bytes_append(&copy, block->data, block->size);
	APPEND(self->held, self->held_count) =
		(struct block){ copy.data, copy.size, block->packet_count };
	return 0;
}

static void send_writer_request(struct chunk_sink *self, enum port_method method)
{
	Pf__TraceWriterRequest request = PF__TRACE_WRITER_REQUEST__INIT;

	request.has_trace_writer_id = true;
	request.trace_writer_id = self->writer_id;
	request.has_target_buffer = method == PORT_REGISTER_TRACE_WRITER;
	request.target_buffer = self->target_buffer;
	port_call_without_reply(self->port, method, &request.base);
}

void chunk_sink_open(struct chunk_sink *self, struct port *port, struct shared_memory *memory,
		     uint16_t writer_id, uint32_t target_buffer)
{
	size_t page_size = memory ? MIN(memory->page_size, SHARED_MAX_PAGE) : SHARED_MAX_PAGE;

	*self = (struct chunk_sink){
		.sink = { send_or_hold_block, FRAMING_CHUNK,
			  page_size - PAGE_HEADER_SIZE - CHUNK_HEADER_SIZE },
		.port = port,
		.memory = memory,
		.target_buffer = target_buffer,
		.writer_id = writer_id,
	};
	send_writer_request(self, PORT_REGISTER_TRACE_WRITER);
}

bool chunk_sink_send_held(struct chunk_sink *self)
{
	while (self->held_sent < self->held_count &&
	       send_block_as_chunk(self, &self->held[self->held_sent]) == 0)
		self->held_sent++;
	return self->held_sent == self->held_count;
}

void chunk_sink_close(struct chunk_sink *self)
{
	chunk_sink_send_held(self);
	send_writer_request(self, PORT_UNREGISTER_TRACE_WRITER);
	FOR_EACH(block, self->held, self->held_count)
		free(block->data);
	free(self->held);
}
