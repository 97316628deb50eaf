// SPDX-License-Identifier: Apache-2.0
/* Turns a bench instrument's CSV into a stream. See docs/reference/import.md. */
#pragma once

#include <stdio.h>

#include "hal/logs/cell.h"
#include "hal/logs/date.h"
#include "proto/write/sink.h"

/* A column as the user named it: its heading or number, then optionally ":UNIT". */
struct import_column {
	enum quantity quantity;
	const char *text;
};

/* An instant, at a time that is written like the file's own, or with a unit. */
struct import_mark {
	const char *name, *time;
};

/* Zeroed, all is read from the file. */
struct import_options {
	struct import_column *columns;
	size_t column_count;
	/* For the rails, in order. */
	char **names;
	size_t name_count;
	struct import_mark *marks;
	size_t mark_count;
	/* Only the rows that have this value in this column are read. */
	const char *key_column, *key_value;

	double volts, shunt_ohms, rate_hz;
	/* A longer step between two rows is a gap. */
	int64_t max_step_ns;
	/* The trace keeps a sample this often. */
	int64_t period_ns;
	/* When the first row was measured, since 1970. */
	int64_t start_ns;
	int64_t skipped_lines;
	char delimiter, decimal_mark;
	enum date_order date_order;
	/* No rail's energy is part of another's. */
	bool separate;
};

/* `name` is for messages. Logs any error but the sink's, and what it took the file to mean. */
int import_csv(FILE *in, const char *name, const struct import_options *options, struct sink *sink);
