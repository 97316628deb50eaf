// SPDX-License-Identifier: Apache-2.0
/* Writes to a client's descriptor, which may be slow, stuck or dead, without ever waiting for it.
 */
#pragma once

#include "agent/core/task.h"
#include "proto/sink.h"

struct outlet {
	/* A stream can write here. While the client lags, blocks are refused. */
	struct sink sink;
	struct loop *loop;
	/* Comes once, from the main loop: after an error, or when it is closed and all is written.
	 */
	void (*ended)(struct outlet *outlet);
	int fd, error;
	uint64_t written;
	/* Set it before the last blocks, which must not wait for room that only the main loop
	 * makes. */
	bool unbounded;

	struct bytes waiting;
	struct task *writing;
	struct watch ending;
	bool closing;
};

/* Keeps a copy of the descriptor. Call outlet_done() either way. */
int outlet_open(struct outlet *outlet, struct loop *loop, int fd,
		void (*ended)(struct outlet *outlet));
/* `last` is taken over, and may be empty. It must be if the sink was used. */
void outlet_close(struct outlet *outlet, struct bytes last);
/* Safe to repeat. */
void outlet_done(struct outlet *outlet);
