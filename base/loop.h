// SPDX-License-Identifier: Apache-2.0
/* The main loop: descriptors and deadlines, each with a callback. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Its owner embeds it, and may change the first three fields at any time. */
struct watch {
	/* -1 for none. */
	int fd;
	short events;
	/* NEVER for none. It goes back to that before the callback. */
	int64_t deadline_ns;
	void (*ready)(struct watch *watch);
	/* Optional. Comes before each wait, to set the fields above. */
	void (*prepare)(struct watch *watch);

	LIST_ENTRY(watch) link;
	bool pending;
};

/* Zeroed, it is empty. */
struct loop {
	LIST_HEAD(, watch) watches;
	bool quit;
	unsigned task_count;
};

/* Starts the watch off waiting for input on `fd`, with no deadline. */
void loop_add(struct loop *loop, struct watch *watch, int fd, void (*ready)(struct watch *watch));
/* Safe in any callback, and on a zeroed watch. */
void loop_remove(struct watch *watch);
/* Runs until a callback sets `quit`. */
void loop_run(struct loop *loop);
/* Runs until nothing is due and no task is left, or until the deadline. */
void loop_settle(struct loop *loop, int64_t deadline_ns);

/*
 * Blocks the signals, a list that ends with 0, and gives a signalfd for them or an error. It adds
 * all others that would end the program, since meters' settings must be put back first.
 */
int loop_catch_signals(const int *signals);
/* The next signal on that descriptor, or 0. */
int loop_take_signal(int fd);
