// SPDX-License-Identifier: Apache-2.0
/* Runs a child process with the signal state and limits that this process started with. */
#pragma once

#include <stdint.h>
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
int child_terminate(pid_t child);

/* Returns the word as a shell line has it, in quotes if it needs them. The caller frees it. */
char *shell_quote(const char *word);

/*
 * Starts a shell line in a session of its own, so that it gets no signal from the terminal. `in`
 * must be a pipe whose other end only this process holds, and does not write to. When that end
 * closes, as at a crash, everything that the line started is ended too.
 */
pid_t child_start_group(const char *line, struct child_files files);
/* Returns the status as child_poll() does, waiting that long for it. The child stays unreaped. */
int child_await(pid_t child, int64_t timeout_ns);
/* Kills the whole group, and reaps the child. */
void child_kill_group(pid_t child);
