// SPDX-License-Identifier: Apache-2.0
/* Writes to a client's descriptor without blocking, since the client may be slow or stuck. */
#pragma once

#include "agent/daemon/file_writer.h"
#include "proto/write/sink.h"

struct client_sink {
	/* Receives the trace data. It refuses blocks while the client is too far behind. */
	struct sink sink;
	struct file_writer writer;
	/* Called once from the main loop: after an error, or when closed and fully written. */
	void (*ended)(struct client_sink *self);
	int fd, error;
	uint64_t written;
	/* Lifts the queue's limit. Set it before the last blocks, which cannot be retried. */
	bool unbounded;

	struct bytes waiting;
	struct watch timer;
	bool closing;
};

/* Duplicates the descriptor. Call client_sink_done() even if this fails. */
int client_sink_open(struct client_sink *self, struct loop *loop, int fd,
		     void (*ended)(struct client_sink *self));
/* Closes once all is written. Owns `last`, the final data: empty if `sink` was written to. */
void client_sink_close(struct client_sink *self, struct bytes last);
/* Frees the sink's resources. May be called more than once. */
void client_sink_done(struct client_sink *self);
