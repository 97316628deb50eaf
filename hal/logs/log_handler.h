// SPDX-License-Identifier: Apache-2.0
/* What a log reader delivers. */
#pragma once

#include "hal/meter.h"

struct log_rail {
	/* Its position in `log_description.rails`. */
	size_t index;
	/* Unique in the log. */
	char *name;
	enum method method;
	/* For people: the columns that it comes from, as what, and why. */
	char *source;
};

struct log_description {
	/* More may be added later, unless the log is live. */
	struct log_rail **rails;
	size_t rail_count;
	/* The rows have times of their own, and those count from 1970. */
	bool has_times, has_wall_times;
	/* The first reading's time, and the usual time between two rows (0 if unknown). */
	int64_t first_ns, step_ns;
	/* The value of the last digit of its times, so far. */
	int64_t resolution_ns;
	/* The rows of data so far, and for people what times them. */
	uint64_t row_count;
	char *time_source;
	/* The times come from a rate; readings of a rail that have one time are to be averaged. */
	bool has_rate, averages;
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

/* A row of a file from `railtrace export`. */
struct log_exported_row {
	const char *rail, *subsystem;
	int64_t time_ns;
	double uj;
	bool after_gap, simulated;
	uint64_t line;
};

/* The reader calls these while it is being fed. Their arguments are valid only during the call. */
struct log_handler {
	/* Called once, before any reading. `description` stays valid until the reader is freed. */
	void (*start)(void *context, const struct log_description *description);
	/* Returns NULL, or an error message on the heap, which makes the reader fail. */
	char *(*reading)(void *context, const struct log_reading *reading);
	/* A message for the user, at LOG_INFO or LOG_WARNING. Their number is bounded. */
	void (*note)(void *context, int priority, const char *message);
	/*
	 * Optional. If set, an export has no rails, and its rows come here. Returns as `reading`.
	 */
	char *(*exported_row)(void *context, const struct log_exported_row *row);
};
