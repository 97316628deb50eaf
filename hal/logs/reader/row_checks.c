// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/reader/row_checks.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

/* After this many numbers of one length, a shorter one at the very end is taken to be cut. */
#define FIXED_WIDTH_ROWS 8

bool row_has_split_number(const struct layout *layout, const struct row *row)
{
	size_t numbers = 0;

	if (rows_delimiter(layout->rows) != ',' || row->count != layout->column_count + 1)
		return false;
	FOR_EACH(cell, row->cells, row->count)
		numbers += cell_is_number(*cell, &(struct number){});
	return numbers == 2 && isdigit((unsigned char)*row->cells[row->count - 1]) &&
	       cell_is_number(row->cells[row->count - 2], &(struct number){});
}

/* With a cell too many or too few, the others may have shifted into the wrong columns. */
char *row_check_width(const struct layout *layout, const struct row *row)
{
	if (row->count == layout->column_count)
		return NULL;

	size_t needed = layout->exported.rail ? layout->column_count : layout->min_cells,
	       width = row->count;

	FOR_EACH(rail, layout->rails, layout->rail_count)
		needed = MAX(needed,
			     MAX(rail->reading->index, rail->voltage ? rail->voltage->index : 0) +
				     1);
	while (width > layout->column_count && !*row->cells[width - 1])
		width--;
	if (width >= needed && (width <= layout->column_count || layout->format->header))
		return NULL;
	return xasprintf("the row has %zu cell%s, but the %s has %zu; %s", width, plural(width),
			 layout->header ? "header" : "first", layout->column_count,
			 row_has_split_number(layout, row)
				 ? "if its last comma is a decimal one, add --decimal comma"
			 : width > needed && rows_delimiter(layout->rows) == ','
				 ? "if the commas are decimal ones, save it with semicolons "
				   "between the cells and use --delimiter ';'"
				 : "correct it, or remove it");
}

/*
 * Detects a truncated file. Complete files often lack the final newline too, so only a last number
 * that is shorter than the previous one is suspect.
 */
char *row_check_ending(struct layout *layout, struct last_cells *last, const struct row *row)
{
	const char *cell = row->cells[row->count - 1];
	const char *digits = cell;

	while (*digits == '+' || *digits == '-')
		digits++;

	size_t length = strlen(digits);

	if (row->is_unterminated && length < last->length && row->count <= layout->column_count &&
	    layout_uses_column(layout, &layout->columns[row->count - 1])) {
		char *problem = xasprintf(
			"the file ends in '%.60s' in %s, which is shorter than the number before "
			"it and may be cut off; if it is complete, add a newline",
			cell, layout->columns[row->count - 1].label);

		if (last->equal_lengths >= FIXED_WIDTH_ROWS)
			return problem;
		warnings_add(&layout->warnings, "line %" PRIu64 ": %s, and if not, remove it",
			     row->line, problem);
		free(problem);
	}
	last->equal_lengths = length == last->length ? last->equal_lengths + 1 : 1;
	last->length = length;
	return NULL;
}

char *row_check_labels(const struct layout *layout, const struct row *row)
{
	FOR_EACH(column, layout->columns, layout->has_fixed_labels ? layout->column_count : 0)
		if (column->change_error &&
		    !text_equal(row_cell(row, column->index), first_cell(layout, column)))
			return xasprintf("%s changes, so %s", column->label, column->change_error);
	return NULL;
}

/* Only the rails' cells are compared, since a header may have a time of its own. */
__attribute__((noinline)) static bool equals_a_heading(const struct layout *layout,
						       const struct row *row)
{
	for (const struct row *heading = layout->header;
	     heading && heading < MIN(layout->header + 2, layout->first); heading++) {
		const struct column *exported = layout->exported.energy;
		bool is_same = !exported ||
			       text_equal(row_cell(row, exported->index), exported->heading.text);

		FOR_EACH(rail, layout->rails, layout->rail_count) {
			const char *cell = row_cell(row, rail->reading->index);

			is_same = is_same &&
				  text_equal(cell, row_cell(heading, rail->reading->index)) &&
				  !cell_is_missing(cell) &&
				  (!cell_is_value(cell) ||
				   (!cell_is_value(row->cells[0]) &&
				    text_equal(row->cells[0], heading->cells[0])));
		}
		FOR_EACH(column, layout->columns, is_same ? layout->column_count : 0)
			if (column->has_own_unit && layout_uses_column(layout, column))
				is_same &= text_equal(row_cell(row, column->index),
						      row_cell(heading, column->index));
		if (is_same)
			return true;
	}
	return false;
}

/* For nearly all rows, the first byte of the first rail's cell decides. */
bool row_repeats_heading(const struct layout *layout, const struct row *row)
{
	if (!layout->header)
		return false;
	if (!layout->rail_count || layout->header + 1 < layout->first)
		return equals_a_heading(layout, row);

	size_t index = layout->rails->reading->index;

	return *row_cell(row, index) == *row_cell(layout->header, index) &&
	       equals_a_heading(layout, row);
}

/* A second header may have other units, even if it is written as a comment. */
__attribute__((noinline)) bool is_heading_with_new_units(const struct layout *layout,
							 const struct row *row)
{
	bool is_new = false;

	if (!rows_delimiter(layout->rows) || row->count != layout->column_count ||
	    cell_is_value(row->cells[0]))
		return false;
	FOR_EACH(column, layout->columns, layout->column_count) {
		if (!column->has_own_unit || cell_is_value(row->cells[column->index]))
			continue;

		struct heading heading = heading_parse(row->cells[column->index], "");

		is_new |= heading.unit.quantity &&
			  text_equal(heading.title, column->heading.title) &&
			  memcmp(&heading.unit, &column->heading.unit, sizeof(heading.unit)) != 0;
		heading_done(&heading);
	}
	return is_new;
}

bool row_has_rail_cell(const struct layout *layout, const struct row *row,
		       bool (*test)(const char *cell))
{
	FOR_EACH(rail, layout->rails, layout->rail_count)
		if (test(row_cell(row, rail->reading->index)))
			return true;
	return layout->exported.rail;
}

static bool may_be_reading(const char *cell)
{
	return !*cell || isdigit((unsigned char)*cell) || cell_is_reading(cell);
}

char *row_check_readings(const struct layout *layout, const struct row *row)
{
	if (row_has_rail_cell(layout, row, may_be_reading))
		return NULL;
	return xasprintf("%s is not a number; correct it, or leave it blank for a gap",
			 layout->rails->reading->label);
}
