// SPDX-License-Identifier: Apache-2.0
/* A log as one format reads it. It tells rows of data from repeated headers and a footer. */
#pragma once

#include "hal/logs/readings.h"

struct table {
	/* The caller's options, with the format's where the caller gives none. */
	struct log_options options;
	struct rows *rows;
	/* If its `error` is set, the table cannot be read, or read any further. */
	struct layout layout;
	/* The first row of data was found, whether or not its columns can be used. */
	bool has_data;
	struct values values;
	struct times times;
	struct log_info info;
	struct readings *readings;

	/* The rows that were no data, and those that the filter left out. */
	uint64_t skipped_rows, filtered_rows;
	/* The length of the last row's last cell, and how many consecutive rows had that length. */
	size_t last_length, equal_lengths;
	/* A bad row may start a footer. These are its error and line, and the rows since. */
	char *footer_error;
	uint64_t footer_line, footer_rows;
	/* How many more rows of the footer may look like data, and the last time before it. */
	unsigned summary_rows;
	int64_t last_ns;
};

/* Works out the layout from the first lines. `is_whole` says that there are no more. */
struct table *table_new(const struct log_format *format, const struct log_options *options,
			const struct line *lines, size_t count, bool is_whole,
			const struct log_handler *handler, void *context);
void table_free(struct table *table);

/* Delivers the readings of the first lines. */
void table_deliver_first_lines(struct table *table);
/* A NULL line is the end of the log. */
void table_add_line(struct table *table, const struct line *line);
