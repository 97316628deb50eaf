// SPDX-License-Identifier: Apache-2.0
/* Writes to a client's descriptor, which may be slow, stuck or dead, and never waits for it. */
#pragma once

#include "base/task.h"
#include "proto/write/sink.h"

struct client_sink {
	/* A stream can write here. While the client lags, blocks are refused. */
	struct sink sink;
	struct loop *loop;
	/* Comes once, from the main loop: after an error, or when closed and all is written. */
	void (*ended)(struct client_sink *self);
	int fd, error;
	uint64_t written;
	/* Set it before the last blocks, since only the main loop can make room for them. */
	bool unbounded;

	struct bytes waiting;
	struct task *writing;
	struct watch ending;
	bool closing;
};

/* Keeps a copy of the descriptor. Call client_sink_done() either way. */
int client_sink_open(struct client_sink *self, struct loop *loop, int fd,
		     void (*ended)(struct client_sink *self));
/* `last` is taken over, and may be empty. It must be if the sink was used. */
void client_sink_close(struct client_sink *self, struct bytes last);
/* Safe to repeat. */
void client_sink_done(struct client_sink *self);
