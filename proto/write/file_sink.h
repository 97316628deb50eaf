// SPDX-License-Identifier: Apache-2.0
/* Writes a stream's blocks to an output file. A published file never ends in a partial block. */
#pragma once

#include "base/output_file.h"
#include "base/queue.h"
#include "proto/write/sink.h"

struct file_sink {
	struct sink sink;
	struct output_file *file;
	/* NULL unless blocks are compressed. */
	struct deflater *deflater;
	/* If not 0, a write never waits for a pipe: up to this many bytes are queued. */
	size_t queue_limit;
	/* Writes aligned pieces, not blocks. Only for a file that is published when it is whole. */
	bool buffers;
	struct bytes buffer;

	TAILQ_HEAD(, queued_block) queue;
	size_t queued_bytes;
	/* The first queued block, compressed if required, and how many of its bytes are written. */
	const struct block *sending;
	size_t sent;
};

/* `compress` makes each block one compressed packet. The caller still owns the file. */
void file_sink_init(struct file_sink *self, struct output_file *file, bool compress);
/* Writes what is buffered. An error stays in the file. */
void file_sink_flush(struct file_sink *self);
/* Discards the queue and the buffer. Also accepts a zeroed sink. */
void file_sink_done(struct file_sink *self);

/* Writes as much of the queue as the pipe takes now. Returns whether more is waiting for room. */
bool file_sink_send(struct file_sink *self);
uint64_t file_sink_queued_samples(const struct file_sink *self);
