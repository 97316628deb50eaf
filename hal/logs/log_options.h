// SPDX-License-Identifier: Apache-2.0
/* What the user says about an instrument's log. Whatever is zero is detected from the file. */
#pragma once

#include <stddef.h>

#include "hal/logs/date.h"
#include "hal/units.h"

/* A column as the user named it: its heading or number, then optionally ":UNIT". */
struct named_column {
	enum quantity quantity;
	const char *text;
};

struct log_options {
	/* From log_formats_load(). With NULL, only plain tables are read. */
	const struct log_formats *formats;
	/* A program is still writing it. Rows need no time, and a bad row is only a gap. */
	bool is_live;
	struct named_column *columns;
	size_t column_count;
	/* The rails' names, in order. */
	char **names;
	size_t name_count;
	/* Only the rows that have this value in this column are read. */
	const char *key_column, *key_value;
	/* A fixed voltage, the shunt that a current was measured across, and rows per second. */
	double volts, shunt_ohms, rate_hz;
	int64_t skipped_lines;
	char delimiter, decimal_mark;
	enum date_order date_order;
};
