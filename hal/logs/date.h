// SPDX-License-Identifier: Apache-2.0
/* Parses dates and times of day as instruments and spreadsheets write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum date_order {
	DATES_UNKNOWN,
	DATES_DAY_FIRST,
	DATES_MONTH_FIRST,
};

/* The date parser's state for one file. Start with it zeroed, except perhaps for `order`. */
struct calendar {
	enum date_order order;
	/* A time without a zone is in UTC, and not local. */
	bool is_utc;
	/* Some time had no time zone, so local time was assumed. */
	bool assumed_zone;
	/* A cache for timegm(): a number for the last date, and its start in Unix seconds. */
	int day_number;
	int64_t day_s;
	/* A cache for mktime(): the last minute, in Unix seconds as UTC and as local time. */
	int64_t minute_s, local_minute_s;
	/* The value of the last digit of the latest time, such as 1 ms for 12:00:00.250. */
	int64_t resolution_ns;
};

enum date_kind {
	DATE_NONE,
	/* Either the day or the month may come first. */
	DATE_AMBIGUOUS,
	/* A time without a date. The result counts from midnight. */
	DATE_TIME_OF_DAY,
	/* Minutes and seconds, as a spreadsheet shows them: 59:59.5. */
	DATE_TIME_OF_HOUR,
	/* A date and a time. The result counts from 1970. */
	DATE_WALL,
};

/* If the date shows whether the day or the month comes first, that goes into `calendar->order`. */
enum date_kind date_parse(const char *text, struct calendar *calendar, int64_t *ns);
