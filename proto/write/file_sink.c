// SPDX-License-Identifier: Apache-2.0
#include "proto/write/file_sink.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "proto/packet.h"
#include "proto/write/deflater.h"

#define BLOCK_SIZE (64 * 1024)
/*
 * Aligned writes to space that is already allocated cost the kernel less. Larger ones would need
 * contiguous memory, which a virtual machine may first have to get back from its host.
 */
#define BUFFER_SIZE ((size_t)256 * 1024)
#define WRITE_SIZE ((size_t)32 * 1024)

/* A block that waits for the pipe. It is uncompressed, so that unsent samples can be counted. */
struct queued_block {
	TAILQ_ENTRY(queued_block) link;
	struct block block;
	uint8_t data[];
};

static const struct block *compress_if_enabled(struct file_sink *self, const struct block *block)
{
	return self->deflater ? deflater_compress_block(self->deflater, block) : block;
}

static void drop_first_queued_block(struct file_sink *self)
{
	struct queued_block *first = TAILQ_FIRST(&self->queue);

	TAILQ_REMOVE(&self->queue, first, link);
	self->queued_bytes -= first->block.size;
	self->sending = NULL;
	self->sent = 0;
	free(first);
}

bool file_sink_send(struct file_sink *self)
{
	while (!TAILQ_EMPTY(&self->queue)) {
		self->sending =
			self->sending
				?: compress_if_enabled(self, &TAILQ_FIRST(&self->queue)->block);
		self->sent +=
			output_file_write_nonblocking(self->file, self->sending->data + self->sent,
						      self->sending->size - self->sent);
		if (self->sent < self->sending->size)
			return !self->file->error;
		drop_first_queued_block(self);
	}
	return false;
}

static int queue_block_for_pipe(struct file_sink *self, const struct block *block)
{
	if (file_sink_send(self) && self->queued_bytes + block->size > self->queue_limit)
		return -ENOBUFS;
	if (self->file->error)
		return self->file->error;

	struct queued_block *last = xcalloc(1, sizeof(*last) + block->size);

	last->block = *block;
	last->block.data = memcpy(last->data, block->data, block->size);
	TAILQ_INSERT_TAIL(&self->queue, last, link);
	self->queued_bytes += block->size;
	file_sink_send(self);
	return self->file->error;
}

static int buffer_block(struct file_sink *self, const struct block *block)
{
	struct bytes *buffer = &self->buffer;

	bytes_append(buffer, block->data, block->size);
	if (buffer->size < BUFFER_SIZE)
		return 0;

	size_t size = buffer->size - buffer->size % WRITE_SIZE;

	/* Not every file system can do this, and the writes report a full disk. */
	(void)!fallocate(self->file->fd, FALLOC_FL_KEEP_SIZE, (off_t)self->file->size, (off_t)size);
	for (size_t at = 0; at < size; at += WRITE_SIZE)
		output_file_write(self->file, buffer->data + at, WRITE_SIZE);
	buffer->size -= size;
	memmove(buffer->data, buffer->data + size, buffer->size);
	return self->file->error;
}

void file_sink_flush(struct file_sink *self)
{
	if (self->buffer.size)
		output_file_write(self->file, self->buffer.data, self->buffer.size);
	self->buffer.size = 0;
}

static int write_block(struct sink *sink, const struct block *block)
{
	struct file_sink *self = CONTAINER_OF(sink, struct file_sink, sink);

	if (self->file->error)
		return self->file->error;
	if (self->queue_limit && !self->file->is_regular)
		return queue_block_for_pipe(self, block);
	block = compress_if_enabled(self, block);
	return self->buffers ? buffer_block(self, block)
			     : output_file_write(self->file, block->data, block->size);
}

uint64_t file_sink_queued_samples(const struct file_sink *self)
{
	const struct queued_block *queued;
	/* A partly sent compressed block is unreadable, so count all of its samples as unsent. */
	size_t sent = self->deflater ? 0 : self->sent;
	uint64_t count = 0;

	TAILQ_FOREACH(queued, &self->queue, link) {
		struct wire rest = { queued->data, queued->data + queued->block.size };
		struct wire_field field;
		struct packet packet;

		while (wire_next(&rest, &field))
			if (rest.at > queued->data + sent && packet_parse(field.bytes, &packet) &&
			    packet.kind == PACKET_POWER_RAILS)
				while (power_rails_next_energy(&packet.payload,
							       &(struct energy_data){}))
					count++;
		sent = 0;
	}
	return count;
}

void file_sink_init(struct file_sink *self, struct output_file *file, bool compress)
{
	*self = (struct file_sink){ { write_block, FRAMING_FILE, BLOCK_SIZE },
				    file,
				    compress ? deflater_new() : NULL };
	TAILQ_INIT(&self->queue);
}

void file_sink_done(struct file_sink *self)
{
	while (!TAILQ_EMPTY(&self->queue))
		drop_first_queued_block(self);
	bytes_done(&self->buffer);
	deflater_free(self->deflater);
	self->deflater = NULL;
}
