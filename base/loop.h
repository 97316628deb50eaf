// SPDX-License-Identifier: Apache-2.0
/* The event loop: it calls a callback when a descriptor is ready or a deadline passes. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/queue.h"

/* A descriptor or deadline to wait for. You may change the first three fields at any time. */
struct watch {
	/* The descriptor to poll, or -1 for none. */
	int fd;
	short events;
	/* When to call `ready` anyway, or NEVER. It is reset to NEVER once it has passed. */
	int64_t deadline_ns;
	void (*ready)(struct watch *watch);
	/* Optional. It is called before each wait, and may update the fields above. */
	void (*prepare)(struct watch *watch);

	LIST_ENTRY(watch) link;
	bool pending;
};

/* A zeroed loop is empty and ready to use. */
struct loop {
	LIST_HEAD(, watch) watches;
	bool quit;
	unsigned task_count;
};

/* Initializes the watch to wait for input on `fd`, with no deadline, and adds it to the loop. */
void loop_add(struct loop *loop, struct watch *watch, int fd, void (*ready)(struct watch *watch));
/* Removes the watch from its loop. Safe in any callback, and on a zeroed watch. */
void loop_remove(struct watch *watch);
/* Runs until a callback sets `quit`. */
void loop_run(struct loop *loop);
/* Runs until nothing is due and no task is left, or until the deadline. */
void loop_run_until_idle(struct loop *loop, int64_t deadline_ns);

/*
 * Blocks the signals in a 0-terminated list, and returns a signalfd for them or a negative errno.
 * It also includes other signals that would kill the process, so that the caller can clean up.
 */
int loop_catch_signals(const int *signals);
/* Returns the next pending signal from that signalfd, or 0 if there is none. */
int loop_take_signal(int fd);
