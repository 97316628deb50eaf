// SPDX-License-Identifier: Apache-2.0
/* What `record` and `stat` share: meters into a file, while commands run and signals may come. */
#pragma once

#include "agent/record/recorder.h"
#include "base/child.h"
#include "proto/write/file_sink.h"

struct measurement_setup {
	const char *path;
	/* The file is only for us to read back, and never gets its name. */
	bool is_scratch, compress;
	/* How long a FIFO may have no reader, or at the end one that takes nothing. May be 0. */
	int64_t reader_timeout_ns;
	/* 0 for the default. */
	double rate_hz;
	/* Where to listen for marks, or NULL for a private socket if there will be a command. */
	const char *marks;
	bool has_command;
	/* Optional. Comes four times a second. */
	void (*tick)(void *context);
	void *context;
};

struct measurement {
	struct measurement_setup setup;
	struct loop loop;
	struct watch signals, timer, pipe;
	struct output_file file;
	struct file_sink sink;
	struct recorder *recorder;
	struct stream *stream;
	char *marks_path;
	int64_t wait_until_ns;
	/* 0 unless a command is running. */
	pid_t child;
	int command_status;
	/* The signal that told us to end, or 0. */
	int interruption;
	bool write_error_told;
};

/*
 * Starts sampling. Logs why if it returns false. Either way, call measurement_stop(),
 * measurement_finish() and measurement_done(), in that order.
 */
bool measurement_start(struct measurement *measurement, const struct measurement_setup *setup,
		       struct context *context);
/* If it gives false, it has logged why and set `command_status`. */
bool measurement_spawn(struct measurement *measurement, char *const *command,
		       struct child_files files);
/* Until that time, the command's end, a signal, or with no command a write error. */
void measurement_wait(struct measurement *measurement, int64_t until_ns);
/* Ends a command that is still running, and gives its status. */
int measurement_end_command(struct measurement *measurement);
/* Takes the last samples. An older file is replaced only if `publish`, and there are some. */
void measurement_stop(struct measurement *measurement, bool publish);
/*
 * Restores the meters' settings and closes the file, after which it is safe to print a result.
 * Returns a write error that it logged.
 */
int measurement_finish(struct measurement *measurement);
void measurement_done(struct measurement *measurement);
