// SPDX-License-Identifier: Apache-2.0
/* Runs a program, and turns the log that it prints into a queue of rows. It never logs. */
#pragma once

#include "base/warnings.h"
#include "hal/backends/named/program.h"
#include "hal/buffer.h"
#include "hal/logs/reader/log_reader.h"

#define PROGRAM_FLUSH_HINT "if the command holds its output back, make it flush each line"

/* To initialize, set the first three fields and zero the rest. */
struct program_log {
	const char *line;
	const struct log_options *options;
	bool terminal;

	/* Warnings of the reader and of the program, from all runs. The caller shows them. */
	struct warnings warnings;
	size_t warnings_shown;

	/* The remaining fields are valid from a start to the next stop. */

	struct program program;
	struct log_reader *reader;
	/* NULL until the rails are known. */
	const struct log_description *info;
	/* Why no more rows will come, or NULL. With `is_garbage`, the reader gave up. */
	char *problem;
	bool is_garbage;
	/* The program ended with status 0. */
	bool has_finished;
	/* When the program was started, and when it last printed or else 0. */
	int64_t start_ns, last_output_ns;
	/* log_reader_try_start() was called since that output, and this was its error. */
	bool has_tried;
	char *not_started_reason;

	struct queued_reading *queue;
	size_t first, count, capacity;
	/* One for each rail. */
	struct rail_state *states;
};

/* Returns false if it cannot, and then sets `problem`. */
bool program_log_start(struct program_log *log);
/* Ends the program. Does nothing if none is running. */
void program_log_stop(struct program_log *log);
void program_log_done(struct program_log *log);

/* Reads until the rails are known, there is a problem, or that time is over. */
void program_log_await_rails(struct program_log *log, int64_t timeout_ns);
/* Call it once the rails are known. Returns whether the program finishes right after its first
 * rows, as `cat` does. */
bool program_log_ends_at_once(struct program_log *log);
/* Reads without blocking, until about that many rows are queued. */
void program_log_read(struct program_log *log, size_t rows);
/* Moves up to that many rows from the queue into `scans`, and returns their number. */
size_t program_log_take_rows(struct program_log *log, const struct scans *scans, size_t rows);
/* Drops all that has been printed so far, or all but each rail's last queued reading. */
void program_log_discard_output(struct program_log *log);
void program_log_keep_latest(struct program_log *log);
/* Says why the rails are not known after that time. The caller frees it. */
char *program_log_describe_timeout(const struct program_log *log, int64_t waited_ns);
