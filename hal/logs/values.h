// SPDX-License-Identifier: Apache-2.0
/* The times and readings in a file's rows, by the notation that the file as a whole uses. */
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
	/* The times are dates or times of day, and not numbers. */
	enum date_kind date_kind;
	/* What midnights have added to times of day, and the last of those times. */
	int64_t days_ns, last_of_day_ns;
	/* What the last digit of the times so far stands for. */
	int64_t resolution_ns;
};

/* Learns from the first rows. */
void values_start(struct values *values, const struct rows *rows, const struct layout *layout,
		  const struct log_options *options);

/* These give NULL, or what is wrong and its cure, for the caller to free. */
char *values_time(struct values *values, const struct row *row, int64_t *time_ns);
/* A time that the user typed. */
char *values_typed_time(const struct values *values, const char *text, int64_t first_ns,
			int64_t *time_ns);
char *values_number(struct values *values, const struct row *row, const struct column *column,
		    struct number *number);
/* In the SI unit. Where the instrument had no reading, it sets `gap` instead. */
char *values_reading(struct values *values, const struct row *row, const struct column *column,
		     double *reading, enum absence *absence);

/* Whether the time counts from 1970. */
bool values_are_wall_times(const struct values *values, int64_t time_ns);
