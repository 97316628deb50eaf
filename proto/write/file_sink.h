// SPDX-License-Identifier: Apache-2.0
/* Writes a stream's blocks to an output file, which only ever holds whole ones. */
#pragma once

#include <sys/queue.h>

#include "base/output_file.h"
#include "proto/write/sink.h"

struct file_sink {
	struct sink sink;
	struct output_file *file;
	/* NULL unless blocks are compressed. */
	struct deflater *deflater;
	/* Set it, and a write never waits for a pipe: up to this many bytes are queued. */
	size_t queue_limit;

	STAILQ_HEAD(, queued_block) queue;
	size_t queued_bytes;
	/* The first queued block as it is written, and how much of that has gone. */
	const struct block *sending;
	size_t sent;
};

/* `compress` makes each block one compressed packet. The file stays the caller's. */
void file_sink_init(struct file_sink *self, struct output_file *file, bool compress);
/* Discards the queue. Takes a zeroed one. */
void file_sink_done(struct file_sink *self);

/* Writes as much of the queue as the pipe takes now. Returns whether more is waiting for room. */
bool file_sink_send(struct file_sink *self);
uint64_t file_sink_queued_samples(const struct file_sink *self);
