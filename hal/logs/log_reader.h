// SPDX-License-Identifier: Apache-2.0
/*
 * Turns the text of a log into rails and timed readings, from a file or from a running program.
 * It does no I/O and never logs, so any one thread may use it. It does allocate memory.
 */
#pragma once

#include "hal/logs/log_options.h"
#include "hal/meter.h"

struct log_rail {
	/* Its position in `log_info.rails`. */
	size_t index;
	/* Unique in the log. */
	char *name;
	enum method method;
	/* For people: the columns that it comes from, as what, and why. */
	char *source;
};

struct log_info {
	/* More may be added later, unless the log is live. */
	struct log_rail **rails;
	size_t rail_count;
	/* The rows have times of their own, and those count from 1970. */
	bool has_times, has_wall_times;
	/* The first reading's time, and the usual time between two rows (0 if unknown). */
	int64_t first_ns, step_ns;
};

/* Why the time since a rail's previous reading has no energy. */
enum log_gap {
	LOG_GAP_NONE,
	/* A blank cell, or "NaN" or the like. */
	LOG_GAP_NO_DATA,
	/* An overload, an error code, or a row of a live log that cannot be parsed. */
	LOG_GAP_BAD_VALUE,
	/* The counter fell. */
	LOG_GAP_RESET,
};

struct log_reading {
	const struct log_rail *rail;
	/*
	 * On the log's own clock, or `arrival_ns` if it has none. Two readings may have the same
	 * time, and in a live log the time may also go back.
	 */
	int64_t time_ns;
	/* The `now_ns` with which its line was fed. */
	int64_t arrival_ns;
	/*
	 * Watts, or NAN if the row has no reading. For METHOD_COUNTER it is the joules since the
	 * rail's first reading, which never fall: resets are already taken out.
	 */
	double value;
	/* Always set if `value` is NAN. */
	enum log_gap gap;
	uint64_t line;
};

/* Only the functions below call these, and their arguments are valid only during the call. */
struct log_handler {
	/* Called once, before any reading. `info` stays valid until the reader is freed. */
	void (*start)(void *context, const struct log_info *info);
	/* Returns NULL, or an error message on the heap, which makes the reader fail. */
	char *(*reading)(void *context, const struct log_reading *reading);
	/* A message for the user, at LOG_INFO or LOG_WARNING. Their number is bounded. */
	void (*note)(void *context, int priority, const char *message);
};

struct log_reader;

/* `name` starts its messages. All arguments must outlive the reader. */
struct log_reader *log_reader_new(const char *name, const struct log_options *options,
				  const struct log_handler *handler, void *context);
void log_reader_free(struct log_reader *reader);

/*
 * The three functions below return NULL, or an error message that the reader owns, such as
 * "NAME:LINE: cause; cure". After an error they do nothing but return it again.
 */

/*
 * Takes any piece of the text. The first lines are held back until they show the layout: 1,000
 * of a file, or three rounds of readings of a live log.
 */
const char *log_reader_feed(struct log_reader *reader, const void *text, size_t size,
			    int64_t now_ns);
/*
 * Starts now if the lines so far show the layout. Call it when a live log pauses, so that a slow
 * one starts after its first round. Its error is not final: it says why more lines are needed.
 */
const char *log_reader_try_start(struct log_reader *reader);
/* With `is_cut`, an unfinished last line is dropped, since its last number may be incomplete. */
const char *log_reader_end(struct log_reader *reader, bool is_cut);
