// SPDX-License-Identifier: Apache-2.0
/* A log as one format reads it. It works out the layout, and then passes on the rows of data. */
#pragma once

#include "hal/logs/reader/footer.h"
#include "hal/logs/reader/readings.h"
#include "hal/logs/reader/row_checks.h"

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
	struct log_description description;
	struct readings *readings;

	/* The rows that were no data, and those that the filter left out. */
	uint64_t skipped_rows, filtered_rows;
	struct last_cells last_cells;
	/* For a file: its footer, and the last time before that. */
	struct footer footer;
	int64_t last_ns;
	/* For a live log: how many of the latest rows were bad. */
	uint64_t bad_rows;
};

/* Works out the layout from the first lines. `is_whole` says that there are no more. */
struct table *table_new(const struct log_format *format, const struct log_options *options,
			const struct line *lines, size_t count, bool is_whole,
			const struct log_handler *handler, void *context);
void table_free(struct table *table);

/* Delivers the readings of the first lines. */
void table_deliver_first_lines(struct table *table);
void table_add_line(struct table *table, const struct line *line);
void table_end(struct table *table);
