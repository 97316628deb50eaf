// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/layout/detect.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/child.h"
#include "hal/logs/layout/choices.h"
#include "hal/logs/layout/labels.h"
#include "hal/logs/layout/time_columns.h"

/* The most comment lines that may lie between the header and the data. */
#define MAX_COMMENTS_BETWEEN 8
#define MAX_LABEL_BYTES 60

/* A row of units may include unknown units, but no name of a quantity, and no number over data. */
static bool is_units_row(const struct row *row, const struct row *above, const struct row *data)
{
	bool has_unit = false;

	for (size_t i = 0; i < row->count; i++) {
		const char *cell = row->cells[i];
		struct heading heading = heading_parse(cell, "");
		bool is_unit = heading_unit(cell).quantity,
		     is_name = heading.quantity && !is_unit && !heading.is_auxiliary;

		heading_done(&heading);
		if (is_name || (cell_is_value(cell) && *row_cell(data, i)) ||
		    (is_unit && !*row_cell(above, i)))
			return false;
		has_unit |= is_unit;
	}
	return has_unit;
}

/* A unit in the cells says more than a word in the heading: sigrok calls any channel P1. */
static void read_cell_unit(const struct layout *layout, struct column *column)
{
	const struct row *row = layout->first;
	struct number number;

	while (row + 1 < layout->head_end && cell_is_missing(row_cell(row, column->index)))
		row++;
	column->has_cell_unit =
		cell_is_number(row_cell(row, column->index), &number) && number.unit.quantity;
	if (column->has_cell_unit && !column->has_own_unit) {
		column->is_named_by_cell = !column->heading.quantity && *column->heading.text;
		column->heading.quantity = number.unit.quantity;
	}
}

/* Hints offer it as the value of a flag, so a shell must take it as one word. */
static char *column_label(const struct column *column)
{
	AUTO_FREE char *start = text_to_valid_utf8(column->heading.text, MAX_LABEL_BYTES);
	AUTO_FREE char *word = shell_quote(start);

	return *start ? xasprintf(*word == '\'' ? "%s" : "'%s'", word)
		      : xasprintf("column %zu", column->index + 1);
}

/* `above` is the header, or a row of units under it, or NULL. */
static void try_header(struct layout *layout, const struct row *head, const struct row *above,
		       const struct row *first)
{
	const struct row *units =
		above && above > head && is_units_row(above, above - 1, first) ? above : NULL;

	layout_clear_columns(layout);
	layout->first = first;
	layout->header = units ? above - 1 : above;

	const struct row *sized = layout->header ?: first;

	layout->column_count = sized->count;
	/* Ignore the empty column that a delimiter at the end of each line would make. */
	while (layout->header && layout->column_count > 1 &&
	       !*sized->cells[layout->column_count - 1])
		layout->column_count--;
	layout->columns = xcalloc(layout->column_count, sizeof(*layout->columns));
	for (size_t i = 0; i < layout->column_count; i++) {
		struct column *column = &layout->columns[i];

		column->index = i;
		column->heading = heading_parse(row_cell(layout->header, i), row_cell(units, i));
		column->has_own_unit = column->heading.unit.quantity;
		column->label = column_label(column);
		if (*row_cell(first, i) || column->heading.quantity)
			read_cell_unit(layout, column);
	}
	labels_find_quantities(layout);
}

/* Whether `layout->first` looks like data for these headings, rather than another title line. */
static bool is_plausible(struct layout *layout)
{
	bool has_reading = false, has_number = false;

	if (choices_find(layout))
		return false;
	FOR_EACH(column, layout->columns, layout->column_count) {
		const struct choice *choice = layout_choice_of_column(layout, column);

		if (choice ? role_quantity(choice->named->role) < QUANTITY_POWER
			   : column->heading.quantity < QUANTITY_POWER)
			continue;
		has_reading = true;
		has_number |= cell_is_reading(first_cell(layout, column));
	}

	const struct column *time = time_columns_first(layout);
	bool has_time = time && cell_is_value(first_cell(layout, time));

	/* The readings of a first row may be blank, but a row of fields is no row without them. */
	return has_reading && (has_time ? has_number || rows_delimiter(layout->rows)
					: has_number && (!time || layout->options->rate_hz));
}

static bool has_fixed_header(const struct layout *layout)
{
	return layout->format->header || format_has_fields(layout->format);
}

static bool starts_data(struct layout *layout, const struct row *head, const struct row *first)
{
	if (has_fixed_header(layout)) {
		try_header(layout, head, head, first);
		return first > head && is_plausible(layout);
	}
	for (const struct row *above = first; above-- > head;) {
		/* Never use a row of data as the header, even if that row was rejected as data. */
		if (row_has_value(above) && above->count == first->count && above - 1 >= head &&
		    row_has_value(above - 1) && cell_is_value(above->cells[0]))
			break;
		try_header(layout, head, above, first);
		if (layout->column_count + 1 >= MIN(first->count, 3) && is_plausible(layout))
			return true;
		if (above == head || !row_is_comment(above) || first - above > MAX_COMMENTS_BETWEEN)
			break;
	}
	try_header(layout, head, NULL, first);
	return is_plausible(layout);
}

/* Says why no data was found, assuming that the header is above the longest block of numbers. */
static bool explain(struct layout *layout, const struct row *head, size_t count)
{
	const struct row *first = NULL, *block = NULL;
	ptrdiff_t longest = 0;

	FOR_EACH(row, head, count) {
		block = !row_has_value(row)		      ? NULL
			: block && block->count == row->count ? block
							      : row;
		if (block && row - block >= longest) {
			longest = row - block;
			first = block;
		}
	}
	if (!first)
		return layout_fail(layout, count ? head : NULL,
				   "there is no row of numbers%s; name an instrument's log",
				   count ? " (for a rare delimiter, use --delimiter)" : "");
	try_header(layout, head,
		   has_fixed_header(layout) ? head
		   : first > head	    ? first - 1
					    : NULL,
		   first);

	const struct named_column *missing = choices_find(layout);
	const struct column *time = time_columns_first(layout);
	AUTO_FREE char *list = NULL;

	FOR_EACH(column, layout->columns, layout->column_count)
		column_list_add(&list, column);
	if (missing)
		return layout_fail(layout, NULL,
				   "--%s '%s' matches no column, or several; give one of %s, or a "
				   "number from 1 to %zu",
				   role_key(missing->role), missing->text, list,
				   layout->column_count);
	if (time && !cell_is_value(row_cell(first, time->index)))
		return layout_fail(
			layout, first,
			"'%.60s' in %s is not a time; write a number, or a date such as 2024-03-01 "
			"12:00:00, or give the rows per second with --rate HZ",
			row_cell(first, time->index), time->label);
	return layout_fail(
		layout, NULL,
		"none of %s is known to be power, current or energy; name the columns, as in "
		"--time 1:s --power 2:mW, or --current 2:A --voltage 3:V, or --energy 2:J for a "
		"running total, or --energy-per-row 2:J",
		list);
}

/* Warns if a skipped row above the data looks like data itself. */
static void warn_of_skipped(struct layout *layout, const struct row *head)
{
	for (const struct row *row = head; row < layout->first; row++) {
		if (row != layout->header && row->count == layout->first->count &&
		    cell_is_value(row->cells[0])) {
			warnings_add(&layout->warnings,
				     "line %" PRIu64 " has numbers, but is treated as a title; the "
				     "data starts at line %" PRIu64,
				     row->line, layout->first->line);
			return;
		}
	}
}

bool detect_header_and_columns(struct layout *layout)
{
	size_t count;
	const struct row *head = rows_head(layout->rows, &count);

	layout->head_end = count ? head + count : NULL;
	FOR_EACH(first, head, count) {
		if (row_is_comment(first) || !row_has_value(first) ||
		    !starts_data(layout, head, first))
			continue;
		warn_of_skipped(layout, head);
		return true;
	}
	return explain(layout, head, count);
}
