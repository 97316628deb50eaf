// SPDX-License-Identifier: Apache-2.0
/* Parses the times and readings in a log's rows, with one notation for the whole file. */
#pragma once

#include "hal/logs/layout.h"

/* Why a cell has no reading. */
enum absence {
	ABSENCE_NONE,
	ABSENCE_BLANK,
	ABSENCE_OVERLOAD,
};

struct values {
	const struct layout *layout;
	struct notation notation;
	struct calendar calendar;
	struct unit time_unit;
	/* DATE_NONE if the times are plain numbers. */
	enum date_kind date_kind;
	/* For times without a date: the sum of all wraps at midnight, and the latest raw time. */
	int64_t days_ns, last_of_day_ns;
	/* The finest resolution seen so far, such as 1 ms for 12.345 s. */
	int64_t resolution_ns;
};

/* Detects the decimal mark, the date order and the unit of time from the first rows. */
void values_start(struct values *values, const struct rows *rows, const struct layout *layout,
		  const struct log_options *options);

/* These return NULL, or an error message that the caller frees. */
char *values_time(struct values *values, const struct row *row, int64_t *time_ns);
/* Parses a time from the command line. A leading + makes it relative to `first_ns`. */
char *values_user_time(const struct values *values, const char *text, int64_t first_ns,
		       int64_t *time_ns);
char *values_number(struct values *values, const struct row *row, const struct column *column,
		    struct number *number);
/* Parses a reading into W, A or V. If the instrument had no reading, sets `absence` instead. */
char *values_reading(struct values *values, const struct row *row, const struct column *column,
		     double *reading, enum absence *absence);

/* Whether the file's times count from 1970, judging by this one. */
bool values_are_wall_times(const struct values *values, int64_t time_ns);
