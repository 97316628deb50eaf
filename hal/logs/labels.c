// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/labels.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"

#define SEVERAL_RAILS "several rails; import each with --rows %zu=VALUE, and merge the traces"

struct unit labels_unit(const char *cell)
{
	size_t length = strcspn(cell, " ");
	AUTO_FREE char *first_word = xasprintf("%.*s", (int)length, cell);

	return heading_unit(text_is_one_of(cell + length + !!cell[length], "dc") ? first_word
										 : cell);
}

static bool holds_units(const struct layout *layout, const struct column *column)
{
	const char *cell = row_cell(layout->first, column->index);

	return !layout_uses(layout, column) &&
	       (column->heading.mentions_unit ||
		(!*column->heading.text && labels_unit(cell).quantity));
}

/* Returns the nearest matching column of units to the right, or else the nearest to the left. */
static const struct column *units_of(const struct layout *layout, const struct column *column)
{
	const struct column *found = NULL;

	FOR_EACH(other, layout->columns, layout->column_count)
		if ((!found || found < column) && holds_units(layout, other) &&
		    labels_unit(row_cell(layout->first, other->index)).quantity ==
			    (column == layout->time ? QUANTITY_TIME : column->heading.quantity))
			found = other;
	return found;
}

static bool is_units_source(const struct layout *layout, const struct column *units)
{
	FOR_EACH(column, layout->columns, layout->column_count)
		if (column->units == units)
			return true;
	return false;
}

/* Whether the column repeats a short sequence of values. A few lost rows are tolerated. */
static bool repeats_in_cycle(const struct layout *layout, const struct column *column)
{
	size_t count = 0, period = 1, in_turn = 0;
	AUTO_FREE const char **cells =
		xcalloc((size_t)(layout->head_end - layout->first), sizeof(*cells));

	for (const struct row *row = layout->first; row < layout->head_end; row++)
		if (!row_is_comment(row) && layout_selects_row(layout, row))
			cells[count++] = row_cell(row, column->index);
	while (period < count && !text_equal(cells[period], cells[0]))
		period++;
	for (size_t i = period; i < count; i++)
		in_turn += text_equal(cells[i], cells[i - period]) &&
			   !text_equal(cells[i], cells[i - 1]);
	return period > 1 && count >= 2 * period && 4 * in_turn >= 3 * (count - period);
}

int labels_find(struct layout *layout, const struct rows *rows)
{
	FOR_EACH(column, layout->columns, layout->column_count)
		if (layout_uses(layout, column) && !column->has_own_unit)
			column->units = units_of(layout, column);
	FOR_EACH(column, layout->columns, layout->column_count) {
		size_t number = column->index + 1;

		if (layout_uses(layout, column) || is_units_source(layout, column))
			continue;
		if (holds_units(layout, column))
			column->change_error = xasprintf(
				"the unit of the readings may change too; remove the unit from "
				"their heading, or import one part with --rows %zu=VALUE",
				number);
		else if (text_is_one_of(column->heading.text, "channel ch rail sensor"))
			column->change_error = xasprintf("the rows are of " SEVERAL_RAILS, number);
		else if (column->heading.quantity || !repeats_in_cycle(layout, column))
			continue;
		else if (column->heading.mentions_key)
			return rows_error(rows, layout->first->line,
					  "the values of %s repeat in a cycle, so the rows are "
					  "of " SEVERAL_RAILS,
					  column->label, number);
		else
			log_warning("the values of %s repeat in a cycle, so the rows may be "
				    "of " SEVERAL_RAILS,
				    column->label, number);
	}
	return 0;
}
