// SPDX-License-Identifier: Apache-2.0
/* A running shell line, whose output is read without blocking. It never logs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define PROGRAM_LINE_BYTES 160

/* A zeroed program is not running. */
struct program {
	pid_t pid;
	/* It is readable when program_read() has something to do. */
	int fd;
	int in, out, err;
	/* Of its standard error: the last whole line, and the one that is being received. */
	char stderr_line[PROGRAM_LINE_BYTES], partial[PROGRAM_LINE_BYTES];
	/* Set when `stderr_line` changes, for the caller to clear. */
	bool has_new_stderr_line;
	/* A terminal's control code in its output may span two reads. */
	enum {
		IN_TEXT,
		AFTER_ESCAPE,
		IN_CODE
	} code_state;
};

/*
 * With `terminal`, its output is a pseudo-terminal if there is one. Returns 0 or a negative errno.
 */
int program_start(struct program *program, const char *line, bool terminal);
/* Returns the bytes read of its output, 0 if there are none for now, or -EPIPE at its end. */
ssize_t program_read(struct program *program, void *buffer, size_t size);
/* Call it after -EPIPE. Returns the exit status, or -1 if it only closed its output. */
int program_status(struct program *program);
/* Ends it, with everything that it started. Does nothing if it is not running. */
void program_stop(struct program *program);
