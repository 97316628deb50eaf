// SPDX-License-Identifier: Apache-2.0
/* Runs a child process with the signal state and limits that this process started with. */
#pragma once

#include <sys/types.h>

/* The descriptors to use as the child's standard input, output and error. */
struct child_files {
	int in, out, err;
};

/* Returns the child's process id, or a negative errno. */
pid_t child_start(char *const *argv, struct child_files files);
/* Returns -1 while the child runs, then its exit status, or 128 + the signal that killed it. */
int child_poll(pid_t child);
/* Sends SIGTERM, then SIGKILL after a few seconds. Returns the status as child_poll() does. */
int child_end(pid_t child);
