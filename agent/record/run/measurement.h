// SPDX-License-Identifier: Apache-2.0
/* Records rails to a file while running commands and handling signals, for `record` and `stat`. */
#pragma once

#include "agent/record/recorder.h"
#include "agent/stacks/perf_record.h"
#include "agent/system/system_source.h"
#include "base/child.h"
#include "proto/write/file_sink.h"

struct measurement;

/* Only `path` is required. The other fields may be zero. */
struct measurement_setup {
	const char *path;
	/* The trace is temporary: we read it back, and it never appears at `path`. */
	bool is_scratch;
	bool compress;
	/* Also record scheduling and the kernel's counters. */
	bool system;
	/* The caller says when to read those counters, with measurement_read_counters(). */
	bool counters_on_request;
	struct stack_options stacks;
	int64_t duration_ns;
	double rate_hz;
	/* The command to measure. */
	char **command;
	/* The socket to receive marks on. By default a command gets a private one. */
	const char *marks;
	/* Called four times a second. */
	void (*show_progress)(const struct measurement *measurement);
};

struct measurement {
	struct measurement_setup setup;
	struct loop loop;
	struct watch signals, timer, pipe;
	struct output_file file;
	struct file_sink sink;
	struct recorder *recorder;
	struct stream *stream;
	/* NULL without `setup.system`. */
	struct system_source *system;
	/* Zeroed without `setup.stacks.enabled`. */
	struct perf_record perf;
	char *marks_path;
	int64_t wait_until_ns;
	/* 0 unless a command is running. */
	pid_t child;
	int command_status;
	/* The first signal that asked us to exit, or 0. */
	int stop_signal;
	bool write_error_logged;
};

/*
 * Starts sampling. On failure, logs why and returns false. Either way, call measurement_stop(),
 * measurement_finish() and measurement_done(), in that order.
 */
bool measurement_start(struct measurement *measurement, const struct measurement_setup *setup,
		       struct context *context);
/* Starts a command. On failure, logs why, sets `command_status` and returns false. */
bool measurement_spawn(struct measurement *measurement, char *const *command,
		       struct child_files files);
/* Records until `until_ns`, the command's exit, a signal, or a write error if no command runs. */
void measurement_wait(struct measurement *measurement, int64_t until_ns);
/* Does nothing without `setup.system`. */
void measurement_read_counters(struct measurement *measurement);
/* Terminates the command if it is still running, and returns its exit status. */
int measurement_end_command(struct measurement *measurement);
/* Takes the last samples. An existing file is replaced only if `publish` and there are samples. */
void measurement_stop(struct measurement *measurement, bool publish);
/*
 * Restores the meters' settings, adds any call stacks and closes the file, after which it is safe
 * to print a result. Returns 0, or a write error that has been logged.
 */
int measurement_finish(struct measurement *measurement);
void measurement_done(struct measurement *measurement);

/* Returns whether any rail has a sample. */
bool measurement_has_samples(const struct measurement *measurement);
/* Logs a warning for missed deadlines, lost marks, dropped samples and lost records. */
void measurement_warn_of_loss(const struct measurement *measurement);
