// SPDX-License-Identifier: Apache-2.0
/* Parses the times of a log's rows. */
#pragma once

#include "hal/logs/layout/values.h"

struct times {
	struct values *values;
	struct time_columns columns;
	struct calendar calendar;
	/* The unit of the first amount, if its cells have none. */
	struct unit unit;
	/* DATE_NONE if the times are plain numbers. */
	enum date_kind date_kind;
	/* For times without a date: the sum of all wraps at midnight, and the latest raw time. */
	int64_t days_ns, last_of_day_ns;
	/* The finest resolution seen so far, such as 1 ms for 12.345 s. */
	int64_t resolution_ns;
	/* The value of the last digit of the latest amount. */
	struct unit last_digit;
	/* From the first rows: the usual step or 0, and whether two of them have the same time. */
	int64_t step_ns;
	bool repeats;
	/* If not 0, those rows come in bursts of this many. */
	size_t burst_rows;
};

/*
 * Learns the notation and the usual step from the first rows. Returns false if they are no times.
 */
bool times_start(struct times *times, struct values *values, struct time_columns columns);

/* These return NULL, or an error message that the caller frees. */
char *times_parse(struct times *times, const struct row *row, int64_t *time_ns);
/* Parses a time from the command line. A leading + makes it relative to `first_ns`. */
char *times_parse_typed(const struct times *times, const char *text, int64_t first_ns,
			int64_t *time_ns);

/* Whether the log's times count from 1970, judging by this one. */
bool times_are_wall(const struct times *times, int64_t time_ns);
