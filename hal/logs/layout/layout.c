// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/layout/layout.h"

#include <string.h>
#include <strings.h>

#define MAX_LIST_BYTES 300

void layout_clear_columns(struct layout *layout)
{
	FOR_EACH(column, layout->columns, layout->column_count) {
		heading_done(&column->heading);
		free(column->label);
		free(column->change_error);
	}
	free(layout->columns);
	layout->columns = NULL;
	layout->column_count = layout->choice_count = 0;
	layout->time = (struct time_columns){};
}

void layout_done(struct layout *layout)
{
	layout_clear_columns(layout);
	FOR_EACH(rail, layout->rails, layout->rail_count)
		free(rail->name);
	free(layout->rails);
	free(layout->choices);
	free(layout->error);
	warnings_done(&layout->notes);
	warnings_done(&layout->warnings);
	*layout = (struct layout){};
}

bool layout_fail(struct layout *layout, const struct row *row, const char *format, ...)
{
	free(layout->error);
	layout->error = FORMAT_ARGS(format);
	row = row ?: layout->header ?: layout->first;
	layout->error_line = row ? row->line : 1;
	return false;
}

bool layout_selects_row(const struct layout *layout, const struct row *row)
{
	if (*row->cells[0] == '#' && row_is_comment(row))
		return false;
	if (!layout->filter)
		return true;

	const char *cell = row_cell(row, layout->filter->index), *value = layout->filter_value;

	return strchr(value, '*') ? cell_matches(cell, value) : text_equal(cell, value);
}

const char *layout_key(const struct layout *layout, const struct row *row)
{
	return layout->split ? row_cell(row, layout->split->index) : "";
}

bool layout_uses_column(const struct layout *layout, const struct column *column)
{
	FOR_EACH(rail, layout->rails, layout->rail_count)
		if (column == rail->reading || column == rail->voltage || column == rail->factor)
			return true;
	return layout_is_time_column(layout, column);
}

bool layout_is_time_column(const struct layout *layout, const struct column *column)
{
	const struct time_columns *time = &layout->time;

	FOR_EACH(amount, time->amounts, COUNT_OF(time->amounts))
		if (column == *amount)
			return true;
	FOR_EACH(date, time->date, COUNT_OF(time->date))
		if (column == *date)
			return true;
	return column == time->clock || column == layout->duration;
}

struct column *layout_column(const struct layout *layout, const char *heading)
{
	FOR_EACH(column, layout->columns, layout->column_count)
		if (strcasecmp(column->heading.text, heading) == 0)
			return column;
	return NULL;
}

const struct choice *layout_choice_of_column(const struct layout *layout,
					     const struct column *column)
{
	FOR_EACH(choice, layout->choices, layout->choice_count)
		if (choice->column == column)
			return choice;
	return NULL;
}

void column_list_add(char **list, const struct column *column)
{
	if (!*list || strlen(*list) < MAX_LIST_BYTES)
		text_append(list, ", ", "%s", column->label);
	else if (!cell_matches(*list, "*..."))
		text_append(list, ", ", "...");
}
