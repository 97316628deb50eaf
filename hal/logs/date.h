// SPDX-License-Identifier: Apache-2.0
/* Dates and times of day, as instruments and spreadsheets write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum date_order {
	DATES_UNKNOWN,
	DATES_DAY_FIRST,
	DATES_MONTH_FIRST,
};

/* Zeroed but for `order`, it has read nothing. */
struct calendar {
	enum date_order order;
	/* A time had no zone, and was taken for local. */
	bool assumed_zone;
	/* The last local minute that was looked up, as if it were UTC, and its true time. */
	int64_t minute_s, local_minute_s;
	/* What the last digit of the last time stood for. */
	int64_t resolution_ns;
};

enum date_kind {
	DATE_NONE,
	/* Either the day or the month may come first. */
	DATE_AMBIGUOUS,
	/* It has no date, and counts from midnight. */
	DATE_TIME_OF_DAY,
	/* Minutes and seconds, as a spreadsheet shows them: 59:59.5. */
	DATE_TIME_OF_HOUR,
	/* It counts from 1970. */
	DATE_WALL,
};

/* A date that can only be read one way teaches the calendar its order. */
enum date_kind date_parse(const char *text, struct calendar *calendar, int64_t *ns);
