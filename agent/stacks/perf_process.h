// SPDX-License-Identifier: Apache-2.0
/* One run of Linux's `perf`. It gets no signal from the terminal, and ends if we crash. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/alloc.h"
#include "base/bytes.h"

struct perf_process {
	/* 0 unless it has started. */
	pid_t pid;
	/* The pipe whose closing ends it, and a socket that is its standard error. */
	int lifeline, socket;
	/* The start of what it has written to that socket. */
	struct bytes messages;
};

/* `arguments` is shell text. `in` may be -1. Returns 0 or a negative errno. */
int perf_process_start(struct perf_process *perf, const char *arguments, int in, int out);
/* Takes what is waiting on the socket. Returns false once perf has closed it. */
bool perf_process_read_messages(struct perf_process *perf);
/* Returns the cause of a failure and a hint, to be freed. `status` is as from child_await(). */
char *perf_process_explain_failure(struct perf_process *perf, int status);
/* Kills it if it still runs. Also accepts a zeroed struct. */
void perf_process_done(struct perf_process *perf);
