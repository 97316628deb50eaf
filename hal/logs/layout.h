// SPDX-License-Identifier: Apache-2.0
/* Where a file's data starts, and which of its columns make which rail. */
#pragma once

#include "hal/logs/heading.h"
#include "hal/logs/log_options.h"
#include "hal/logs/rows.h"

struct column {
	size_t place;
	struct heading heading;
	/* For messages: its heading in quotes, or "column 3". */
	char *label;
	/* The unit in `heading` is the file's, and not a flag's. */
	bool has_own_unit;
	/* Another column that gives this one's unit in each row, or NULL. */
	const struct column *units;
	/* Why its cell must be the same in all rows, and the cure if it is not. Or NULL. */
	char *why_steady;
};

struct layout_rail {
	char *name;
	/* Power, or else current. With no voltage column, the voltage is fixed. */
	const struct column *reading, *voltage;
};

/* The columns of a file from `railtrace export`, which has a row for each sample of each rail. */
struct export_columns {
	const struct column *rail, *subsystem, *energy, *gap, *simulated;
};

struct layout {
	/* Among the head's rows. The header may be NULL. */
	const struct row *header, *first;
	struct column *columns;
	size_t column_count;
	/* Either may be NULL. The date is there if it has a column of its own. */
	const struct column *time, *date;
	/* Only the rows that have this value in this column are read. Or NULL. */
	const struct column *key;
	const char *key_value;
	/* A row with fewer cells has lost a number, and the others may have moved. */
	size_t least_cells;
	struct layout_rail *rails;
	size_t rail_count;
	/* If it has a `rail`, there are no rails above. */
	struct export_columns exported;
};

void layout_done(struct layout *layout);

bool layout_takes_row(const struct layout *layout, const struct row *row);
/* Whether times or readings come from it. */
bool layout_uses(const struct layout *layout, const struct column *column);
