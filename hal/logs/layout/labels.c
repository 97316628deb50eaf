// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/layout/labels.h"

#include <string.h>

#include "base/clock.h"

/* Rows that arrive this close together may be of one round, which has at most this many. */
#define ROUND_NS (NS_PER_S / 20)
#define MAX_ROUND_ROWS 16

struct unit labels_unit(const char *cell)
{
	size_t length = strcspn(cell, " ");
	AUTO_FREE char *first_word = xasprintf("%.*s", (int)length, cell);

	return heading_unit(text_is_one_of(cell + length + !!cell[length], "dc") ? first_word
										 : cell);
}

static bool holds_units(const struct layout *layout, const struct column *column)
{
	const char *cell = first_cell(layout, column);

	return !layout_uses_column(layout, column) &&
	       (column->heading.mentions_unit ||
		(!*column->heading.text && labels_unit(cell).quantity));
}

void labels_find_quantities(struct layout *layout)
{
	FOR_EACH(column, layout->columns, layout->column_count - 1)
		if (!column->heading.quantity && column[1].heading.mentions_unit &&
		    (cell_is_reading(first_cell(layout, column)) || !*first_cell(layout, column)))
			column->heading.quantity =
				labels_unit(row_cell(layout->first, column->index + 1)).quantity;
}

/* Takes the nearest matching column of units to the right, or else the nearest to the left. */
void labels_find_units(struct layout *layout)
{
	FOR_EACH(units, layout->columns, layout->column_count) {
		enum quantity quantity = holds_units(layout, units)
						 ? labels_unit(first_cell(layout, units)).quantity
						 : QUANTITY_NONE;

		FOR_EACH(column, layout->columns, quantity ? layout->column_count : 0)
			if (column->heading.quantity == quantity && !column->has_own_unit &&
			    column != units && (!column->units || column->units < column))
				column->units = units;
	}
}

static bool is_units_source(const struct layout *layout, const struct column *units)
{
	FOR_EACH(column, layout->columns, layout->column_count)
		if (column->units == units && layout_uses_column(layout, column))
			return true;
	return false;
}

/* Whether the column repeats a short sequence of values. A few lost rows are tolerated. */
static bool repeats_in_cycle(const struct layout *layout, const struct column *column)
{
	size_t count = 0, period = 1, in_turn = 0;
	AUTO_FREE const char **cells =
		xcalloc((size_t)(layout->head_end - layout->first), sizeof(*cells));

	FOR_EACH_DATA_ROW(row, layout)
		cells[count++] = row_cell(row, column->index);
	while (period < count && !text_equal(cells[period], cells[0]))
		period++;
	for (size_t i = period; i < count; i++)
		in_turn += text_equal(cells[i], cells[i - period]) &&
			   !text_equal(cells[i], cells[i - 1]);
	return period > 1 && count >= 2 * period && 4 * in_turn >= 3 * (count - period);
}

static bool may_name_rails(const struct layout *layout, const struct column *column)
{
	return !column->heading.quantity && !column->heading.mentions_count &&
	       !layout_uses_column(layout, column) && !layout_choice_of_column(layout, column);
}

static bool is_named_like_rail(const struct column *column)
{
	return text_is_one_of(column->heading.text, "channel ch rail sensor");
}

static const struct row *second_row(const struct layout *layout)
{
	FOR_EACH_DATA_ROW(row, layout)
		if (row > layout->first)
			return row;
	return layout->first;
}

static bool changes_at_once(const struct layout *layout, const struct column *column)
{
	return !text_equal(first_cell(layout, column), row_cell(second_row(layout), column->index));
}

void labels_find_rail_name_column(struct layout *layout)
{
	FOR_EACH(column, layout->columns, layout->column_count) {
		if (layout->split || !may_name_rails(layout, column) ||
		    !column->heading.ends_in_key ||
		    !(is_named_like_rail(column) ? changes_at_once(layout, column)
						 : repeats_in_cycle(layout, column)))
			continue;
		layout->split = column;
		warnings_add(&layout->notes,
			     "each value of %s is a rail of its own, since they take turns; if "
			     "they are one rail, use --ignore %zu",
			     column->label, column->index + 1);
	}
}

void labels_check(struct layout *layout)
{
	FOR_EACH(column, layout->columns, layout->column_count) {
		size_t number = column->index + 1;

		if (layout_uses_column(layout, column) || is_units_source(layout, column) ||
		    layout_choice_of_column(layout, column))
			continue;
		if (holds_units(layout, column))
			column->change_error = xasprintf(
				"the unit of the readings may change too; remove the unit from "
				"their heading, or import one part with --rows %zu=VALUE",
				number);
		else if (layout->split || !may_name_rails(layout, column))
			continue;
		else if (is_named_like_rail(column))
			column->change_error =
				xasprintf("the rows are of several rails; add --split %zu", number);
		else if (repeats_in_cycle(layout, column))
			warnings_add(&layout->warnings,
				     "the values of %s repeat in a cycle, so the rows may be of "
				     "several rails; if so, add --split %zu or --rows %zu=VALUE",
				     column->label, number, number);
		layout->has_fixed_labels |= column->change_error != NULL;
	}
}

bool labels_are_unclear(const struct layout *layout)
{
	if (layout->split || layout->head_end - layout->first >= 2 * MAX_ROUND_ROWS ||
	    second_row(layout)->arrival_ns - layout->first->arrival_ns > ROUND_NS)
		return false;
	FOR_EACH(column, layout->columns, layout->column_count)
		if (may_name_rails(layout, column) && column->heading.ends_in_key &&
		    changes_at_once(layout, column))
			return true;
	return false;
}
