// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/layout/time_columns.h"

#include <string.h>

#include "base/clock.h"

static bool holds_clock(const struct layout *layout, const struct column *column)
{
	return strchr(first_cell(layout, column), ':') && cell_is_value(first_cell(layout, column));
}

static bool holds_date(const struct layout *layout, const struct column *column)
{
	const char *cell = first_cell(layout, column);

	return column->heading.mentions_date && !strchr(cell, ':') &&
	       !column->heading.unit.quantity;
}

static bool may_hold_time(const struct layout *layout, const struct column *column)
{
	const struct choice *choice = layout_choice_of_column(layout, column);

	if (choice && choice->named->role != ROLE_ROWS)
		return false;
	return column->heading.quantity == QUANTITY_TIME
		       ? !column->heading.is_auxiliary && !holds_date(layout, column)
		       : holds_clock(layout, column);
}

const struct column *time_columns_first(const struct layout *layout)
{
	const struct column *named = NULL;

	FOR_EACH(choice, layout->choices, layout->choice_count)
		if (choice->named->role == ROLE_TIME &&
		    !(named && cell_is_value(first_cell(layout, named))))
			named = choice->column;
	if (named)
		return named;
	FOR_EACH(column, layout->columns, layout->column_count)
		if (may_hold_time(layout, column))
			return column;
	return NULL;
}

/* A large whole number without a unit could also be an uptime in a smaller unit. */
static bool unit_is_guessed(const struct times *times, const struct layout *layout)
{
	const struct column *column = times->columns.main;

	return column && !times->date_kind && times->unit.quantity && !column_has_unit(column) &&
	       !column->heading.mentions_unix &&
	       (times->unit.exponent || !strpbrk(first_cell(layout, column), ".,"));
}

static void add_part(struct time_columns *columns, const struct layout *layout,
		     const struct column *column, bool is_alone)
{
	size_t count = 0;

	while (count < MAX_TIME_PARTS - 1 && columns->amounts[count])
		count++;
	if (strchr(first_cell(layout, column), ':'))
		columns->clock = column;
	else if (!is_alone && !column_has_unit(column) &&
		 !cell_is_number(first_cell(layout, column), &(struct number){}))
		columns->date[0] = column;
	else
		columns->amounts[count] = column;
	columns->main = columns->clock ?: columns->amounts[0];
}

/* Whether the column is named like "Fractional Seconds" or "usec", and stays below `limit_s`. */
static bool holds_fraction(struct values *values, const struct column *column, double limit_s)
{
	const struct layout *layout = values->layout;
	const struct heading *heading = &column->heading;

	if (heading->unit.quantity != QUANTITY_TIME || layout_choice_of_column(layout, column) ||
	    (*heading->channel &&
	     !text_is_one_of(heading->channel, "fractional fraction frac sub tv")))
		return false;
	FOR_EACH_DATA_ROW(row, layout) {
		struct number number;
		AUTO_FREE char *problem = values_parse_number(values, row, column, &number);

		if (!problem &&
		    (number.negative || number_value(&number, heading->unit) >= limit_s))
			return false;
	}
	return true;
}

/* Adds the columns that hold the date. */
static void add_date(struct time_columns *columns, const struct layout *layout)
{
	const struct column *year = layout_column(layout, "year"),
			    *month = layout_column(layout, "month"),
			    *day = layout_column(layout, "day");
	bool lacks_date = columns->clock ? date_parse(first_cell(layout, columns->clock),
						      &(struct calendar){},
						      &(int64_t){ 0 }) == DATE_TIME_OF_DAY
					 : columns->main->heading.unit.multiple == 3600;

	if (!lacks_date || columns->date[0])
		return;
	if (year && month && day && strlen(first_cell(layout, year)) == 4)
		memcpy(columns->date, (const struct column *[]){ year, month, day },
		       sizeof(columns->date));
	FOR_EACH(column, layout->columns, columns->clock ? layout->column_count : 0)
		if (!columns->date[0] && holds_date(layout, column))
			columns->date[0] = column;
}

/* Returns whether the columns give the first rows usable times. */
static bool try_columns(struct times *times, const struct layout *layout, struct values *values,
			struct time_columns columns)
{
	add_date(&columns, layout);

	bool is_usable = times_start(times, values, columns);

	/* With the wrong unit, the steps would be a thousand times too long, or more. */
	if (unit_is_guessed(times, layout) &&
	    (times->step_ns > 600 * NS_PER_S || !times->step_ns)) {
		times->unit = (struct unit){};
		return false;
	}
	return is_usable;
}

/* The same for one column, with those after it that hold its smaller units. */
static bool try_column(struct times *times, const struct layout *layout, struct values *values,
		       const struct column *column)
{
	struct time_columns columns = {};

	add_part(&columns, layout, column, true);

	bool is_usable = try_columns(times, layout, values, columns);

	while (++column < layout->columns + layout->column_count &&
	       !columns.amounts[MAX_TIME_PARTS - 1] && times->resolution_ns >= NS_PER_S &&
	       holds_fraction(values, column, seconds_from_ns(times->resolution_ns))) {
		add_part(&columns, layout, column, false);
		is_usable = try_columns(times, layout, values, columns);
	}
	return is_usable;
}

/* Reads the time between two rows from above the data: after its name, or else below it. */
static double stated_rate_hz(const struct layout *layout, struct values *values)
{
	size_t count;
	const char *name = layout->format->step;

	for (const struct row *row = rows_head(layout->rows, &count); name && row < layout->first;
	     row++) {
		for (size_t i = 0; i < row->count; i++) {
			const char *colon = strchr(row->cells[i], ':') ?: ":";
			const char *beside = colon[1] ? colon + 1 + strspn(colon + 1, " ")
						      : row_cell(row, i + 1);
			struct number number;

			if (!cell_matches(row->cells[i], name) ||
			    number_parse(cell_is_value(beside) ? beside : row_cell(row + 1, i),
					 &values->notation, &number) != NUMBER_OK)
				continue;

			double hz = 1 / cell_number_value(&number);

			return hz >= 1e-5 && hz <= 1e10 ? hz : 0;
		}
	}
	return 0;
}

/* Some loggers give each sensor a time column of its own, to its left and with one heading. */
static const struct column *time_of_rail(const struct layout *layout,
					 const struct layout_rail *rail, const struct column *time)
{
	for (const struct column *column = rail->reading; *time->heading.text && column > time;
	     column--)
		if (text_equal(column->heading.text, time->heading.text) &&
		    may_hold_time(layout, column))
			return column;
	return time;
}

/* Returns the time of the first rail, and warns if another rail has a different one. */
static const struct column *time_of_rails(struct layout *layout, const struct column *first)
{
	const struct column *time = time_of_rail(layout, layout->rails, first);

	if (time != first)
		warnings_add(
			&layout->notes,
			"of the columns named %s, column %zu is used, as the nearest before %s",
			time->label, time->index + 1, layout->rails->reading->label);
	FOR_EACH(rail, layout->rails, layout->rail_count)
		if (time_of_rail(layout, rail, first) != time)
			warnings_add(&layout->warnings,
				     "%s is timed by column %zu, but has times of its own; if they "
				     "differ, import it alone with --%s %zu",
				     rail->reading->label, time->index + 1, role_key(rail->role),
				     rail->reading->index + 1);
	return time;
}

bool time_columns_choose(struct times *times, struct layout *layout, struct values *values)
{
	const struct column *first = time_columns_first(layout);
	struct time_columns named = {};
	size_t named_count = 0;

	FOR_EACH(choice, layout->choices, layout->choice_count) {
		if (choice->named->role == ROLE_TIME && ++named_count)
			add_part(&named, layout, choice->column, false);
	}
	if (first && !named_count && layout->rail_count)
		first = time_of_rails(layout, first);
	*times = (struct times){ values, .unit = { QUANTITY_TIME, 0, 1 } };
	layout->rate_hz = layout->options->rate_hz
				  ?: named_count ? 0
						 : stated_rate_hz(layout, values);

	struct times none = *times, other;
	bool is_usable = named_count > 1 && named.main
				 ? try_columns(times, layout, values, named)
				 : first && try_column(times, layout, values, first);

	/* A later column may have the unit or the digits that the first lacks. */
	FOR_EACH(column, layout->columns,
		 named_count || layout->rate_hz ? 0 : layout->column_count) {
		if ((is_usable && !times->repeats) || column <= times->columns.main ||
		    !may_hold_time(layout, column) ||
		    (*column->heading.channel && !column->heading.mentions_time &&
		     !holds_clock(layout, column)))
			continue;
		if (try_column(&other, layout, values, column) && other.step_ns && !other.repeats) {
			*times = other;
			is_usable = true;
		}
	}

	struct times copy = *times;
	AUTO_FREE char *problem = times_parse(&copy, layout->first, &(int64_t){ 0 });

	if (problem && !named_count && (layout->rate_hz || layout->options->is_live))
		*times = none;
	else if (problem)
		return layout_fail(layout, layout->first, "%s", problem);
	layout->time = times->columns;
	if (unit_is_guessed(times, layout))
		warnings_add(&layout->warnings,
			     "%s has no unit, and is taken as Unix time in %s; if it is not, use "
			     "--time %zu:UNIT",
			     layout->time.main->label,
			     (const char *[]){ "s", "ms", "us", "ns" }[-times->unit.exponent / 3],
			     layout->time.main->index + 1);
	if (times->burst_rows && !layout->rate_hz)
		warnings_add(&layout->warnings,
			     "the rows come in bursts of %zu; if those are different devices, the "
			     "energy is wrong: log a column that names the device, and give it to "
			     "--split",
			     times->burst_rows);
	return layout->time.main || layout->rate_hz || layout->duration ||
	       layout->options->is_live ||
	       layout_fail(layout, NULL,
			   "no column is known to be the time; name it as in --time 1:s, or give "
			   "the rows per second with --rate HZ");
}

char *time_columns_describe(const struct layout *layout)
{
	char *list = NULL;

	if (layout->rate_hz)
		return xasprintf("a rate of %g Hz", layout->rate_hz);
	FOR_EACH(column, layout->columns, layout->column_count)
		if (layout_is_time_column(layout, column))
			column_list_add(&list, column);
	return list ?: xstrdup("their arrival");
}
