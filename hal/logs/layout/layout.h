// SPDX-License-Identifier: Apache-2.0
/* The layout of a log: where its data starts, and which columns make up each rail. */
#pragma once

#include <strings.h>

#include "base/text.h"
#include "hal/logs/heading.h"
#include "hal/logs/rows.h"

#define MAX_TIME_PARTS 4

struct column {
	size_t index;
	struct heading heading;
	/* For messages: its heading in quotes, or "column 3". */
	char *label;
	/* The unit in `heading` came from the file, and not from a flag. */
	bool has_own_unit;
	/* Its first number has a unit, as in "1.5 mA". */
	bool has_cell_unit;
	/* It has a heading, but only that unit says what it holds. */
	bool is_named_by_cell;
	/* It may be used although nothing names it. */
	bool is_candidate;
	/* It is a current, and a column of power is used in its place. */
	bool is_replaced;
	/* Another column that gives this one's unit in each row, or NULL. */
	const struct column *units;
	/* If set, the cell must be the same in all rows, and this ends the error message. */
	char *change_error;
};

/* A column that a flag or the format names. `unit` is zeroed unless they include one. */
struct choice {
	const struct named_column *named;
	struct column *column;
	struct unit unit;
	bool from_format;
};

struct layout_rail {
	char *name;
	enum role role;
	/* If a current or charge has no `voltage`, a fixed one applies. `factor` may be NULL. */
	const struct column *reading, *voltage, *factor;
	/* For messages. */
	const char *why;
	/* The column holds what is left of an energy or a charge. */
	bool counts_down;
};

/* The columns of a file from `railtrace export`, which has a row for each sample of each rail. */
struct export_columns {
	const struct column *rail, *subsystem, *energy, *gap, *simulated;
};

/* A row's time is its `date` and `clock`, plus its `amounts`. Each pointer may be NULL. */
struct time_columns {
	/* One column, or the year, the month and the day. */
	const struct column *date[3], *clock, *amounts[MAX_TIME_PARTS];
	/* The clock, or else the first amount. */
	const struct column *main;
};

struct layout {
	/* The caller sets these three. `options` already has the format's single values. */
	const struct log_format *format;
	const struct log_options *options;
	const struct rows *rows;

	/* In rows_head(): the header or NULL, the first row of data, and the array's end. */
	const struct row *header, *first, *head_end;
	struct column *columns;
	size_t column_count;
	struct choice *choices;
	size_t choice_count;
	struct time_columns time;
	/* If set, it holds the time that each row covers. */
	const struct column *duration;
	/* The rows per second, if the rows are timed by their number. */
	double rate_hz;
	/* If `filter` is set, only the rows that have `filter_value` in that column are read. */
	const struct column *filter;
	const char *filter_value;
	/* If set, each value in this column has its own copy of the rails. */
	const struct column *split;
	/* Some column has a `change_error`. */
	bool has_fixed_labels;
	/* A row with fewer cells has lost a number, so its other cells may have shifted. */
	size_t min_cells;
	struct layout_rail *rails;
	size_t rail_count;
	/* If `exported.rail` is set, the file is from `railtrace export` and `rails` is empty. */
	struct export_columns exported;

	/* For the user, if this layout is used. */
	struct warnings notes, warnings;
	/* Why it cannot be used, or NULL. */
	char *error;
	uint64_t error_line;
};

/* Loops over the first rows of data. */
#define FOR_EACH_DATA_ROW(row, layout)                                                        \
	for (const struct row *row = (layout)->first; row && row < (layout)->head_end; row++) \
		if (layout_selects_row(layout, row))

/* The same, but if a column splits the rows, only those that have the first row's key. */
#define FOR_EACH_FIRST_RAIL_ROW(row, layout) \
	FOR_EACH_DATA_ROW(row, layout)       \
		if (text_equal(layout_key(layout, row), layout_key(layout, (layout)->first)))

void layout_done(struct layout *layout);
/* Forgets the columns and all that refers to them. */
void layout_clear_columns(struct layout *layout);
/* Sets the error, at the row or else at the header, and returns false. */
bool layout_fail(struct layout *layout, const struct row *row, const char *format, ...)
	PRINTF(3, 4);

/* Whether the row is no comment, and passes the filter. */
bool layout_selects_row(const struct layout *layout, const struct row *row);
/* Returns the row's cell in the column that splits the rows, or "" if there is none. */
const char *layout_key(const struct layout *layout, const struct row *row);
/* Whether times or readings come from this column. */
bool layout_uses_column(const struct layout *layout, const struct column *column);
bool layout_is_time_column(const struct layout *layout, const struct column *column);
/* Finds a column by its whole heading, in any letter case. */
struct column *layout_column(const struct layout *layout, const char *heading);
/* Returns the first choice of the column, or NULL. */
const struct choice *layout_choice_of_column(const struct layout *layout,
					     const struct column *column);
/* Appends a label to a list for a message, which it keeps short. */
void column_list_add(char **list, const struct column *column);

static inline const char *first_cell(const struct layout *layout, const struct column *column)
{
	return row_cell(layout->first, column->index);
}

static inline bool columns_share_channel(const struct column *a, const struct column *b)
{
	return strcasecmp(a->heading.channel, b->heading.channel) == 0;
}

static inline bool rail_needs_voltage(const struct layout_rail *rail)
{
	return rail->role == ROLE_CURRENT || rail->role == ROLE_CHARGE;
}

static inline bool column_has_unit(const struct column *column)
{
	return column->heading.unit.quantity || column->has_cell_unit || column->units;
}
