// SPDX-License-Identifier: Apache-2.0
/* The layout of a log: where its data starts, and which columns make up each rail. */
#pragma once

#include "hal/logs/heading.h"
#include "hal/logs/log_options.h"
#include "hal/logs/rows.h"

struct column {
	size_t index;
	struct heading heading;
	/* For messages: its heading in quotes, or "column 3". */
	char *label;
	/* The unit in `heading` came from the file, and not from a flag. */
	bool has_own_unit;
	/* Another column that gives this one's unit in each row, or NULL. */
	const struct column *units;
	/* If set, the cell must be the same in all rows, and this ends the error message. */
	char *change_error;
};

struct layout_rail {
	char *name;
	/* `reading` is a power or a current. If `voltage` is NULL, a fixed voltage applies. */
	const struct column *reading, *voltage;
};

/* The columns of a file from `railtrace export`, which has a row for each sample of each rail. */
struct export_columns {
	const struct column *rail, *subsystem, *energy, *gap, *simulated;
};

struct layout {
	/* In rows_head(): the header or NULL, the first row of data, and the array's end. */
	const struct row *header, *first, *head_end;
	struct column *columns;
	size_t column_count;
	/* Either may be NULL. `date` is set only if the date has a column of its own. */
	const struct column *time, *date;
	/* If `key` is set, only the rows that have `key_value` in that column are read. */
	const struct column *key;
	const char *key_value;
	/* A row with fewer cells has lost a number, so its other cells may have shifted. */
	size_t min_cells;
	struct layout_rail *rails;
	size_t rail_count;
	/* If `exported.rail` is set, the file is from `railtrace export` and `rails` is empty. */
	struct export_columns exported;
};

void layout_done(struct layout *layout);

bool layout_selects_row(const struct layout *layout, const struct row *row);
/* Whether times or readings come from this column. */
bool layout_uses(const struct layout *layout, const struct column *column);
