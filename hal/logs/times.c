// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/times.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/order.h"
#include "base/text.h"

#define DAY_NS (86400 * NS_PER_S)
#define MAX_DAYS 36500
/* Numbers in this range, the years 2001 to 2100, are Unix times and not an uptime. */
#define FIRST_UNIX_S 1e9
#define LAST_UNIX_S 4.1e9
#define MAX_BURST_ROWS 16

static const char *first_cell(const struct layout *layout, const struct column *column)
{
	return row_cell(layout->first, column->index);
}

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

const struct column *times_first_column(const struct layout *layout)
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

static char *date_text(const struct time_columns *columns, const struct row *row)
{
	char *text = NULL;

	FOR_EACH(date, columns->date, COUNT_OF(columns->date))
		if (*date)
			text_append(&text, "-", "%s", row_cell(row, (*date)->index));
	text_append(&text, " ", "%s",
		    columns->clock ? row_cell(row, columns->clock->index) : "0:00");
	return text;
}

/* Keeps the finest resolution, since many programs drop trailing zeros. */
static void update_resolution(struct times *times, double ns)
{
	if (!times->resolution_ns || ns < (double)times->resolution_ns)
		times->resolution_ns = llround(fmin(fmax(ns, 1), (double)DAY_NS));
}

/* Returns the period after which a time without a date wraps to zero. */
static int64_t wrap_period_ns(enum date_kind kind)
{
	return kind == DATE_TIME_OF_HOUR ? DAY_NS / 24 : DAY_NS;
}

static char *parse_date(struct times *times, const struct row *row, int64_t *time_ns)
{
	AUTO_FREE char *joined = times->columns.date[0] ? date_text(&times->columns, row) : NULL;
	const char *text = joined ?: row_cell(row, times->columns.clock->index);
	enum date_kind kind = date_parse(text, &times->calendar, time_ns);

	if (kind == DATE_AMBIGUOUS)
		return xasprintf("in '%.60s' either the day or the month may come first; say which "
				 "with --dates dmy or --dates mdy",
				 text);
	if (!kind || kind != times->date_kind)
		return xasprintf("'%.60s' is not a time such as %s; %s", text,
				 times->date_kind == DATE_WALL		? "2024-03-01 12:00:00.250"
				 : times->date_kind == DATE_TIME_OF_DAY ? "12:00:00.250"
									: "59:59.5",
				 row == times->values->layout->first
					 ? "name another column with --time, or give the rows per "
					   "second with --rate HZ"
					 : "correct it, or remove the row");
	if (times->columns.clock)
		update_resolution(times, (double)times->calendar.resolution_ns);
	if (kind != DATE_WALL) {
		int64_t wrap_ns = wrap_period_ns(kind);

		if (*time_ns < times->last_of_day_ns - wrap_ns / 2 &&
		    times->last_of_day_ns < wrap_ns + NS_PER_S &&
		    times->days_ns < MAX_DAYS * DAY_NS)
			times->days_ns += wrap_ns;
		times->last_of_day_ns = *time_ns;
		*time_ns += times->days_ns;
	}
	return NULL;
}

char *times_parse(struct times *times, const struct row *row, int64_t *time_ns)
{
	*time_ns = 0;

	char *problem = times->date_kind ? parse_date(times, row, time_ns) : NULL;

	for (size_t i = 0; !problem && i < MAX_TIME_PARTS && times->columns.amounts[i]; i++) {
		const struct column *column = times->columns.amounts[i];
		struct unit unit = i ? column->heading.unit : times->unit;
		struct number number;
		int64_t ns;

		if ((problem = values_parse_amount(times->values, row, column, QUANTITY_TIME,
						   &number, &unit)))
			break;
		update_resolution(
			times, 1e9 * number_value(&(struct number){ .digits = 1,
								    .exponent = number.exponent },
						  unit));
		if (!number_ns(&number, unit, &ns) || fabs((double)*time_ns + (double)ns) > 4.6e18)
			return xasprintf("'%.60s' in %s is over 140 years; check its unit",
					 row_cell(row, column->index), column->label);
		*time_ns += ns;
	}
	return problem;
}

char *times_parse_typed(const struct times *times, const char *text, int64_t first_ns,
			int64_t *time_ns)
{
	struct calendar calendar = times->calendar;
	struct number number;
	enum date_kind kind = date_parse(text, &calendar, time_ns);

	if ((kind == DATE_TIME_OF_DAY || kind == DATE_TIME_OF_HOUR) && kind == times->date_kind) {
		*time_ns +=
			*time_ns < first_ns - wrap_period_ns(kind) / 2 ? wrap_period_ns(kind) : 0;
		return NULL;
	}
	if (kind == DATE_WALL && times_are_wall(times, first_ns))
		return NULL;

	bool is_number = number_parse(text, &(struct notation){ '.' }, &number) == NUMBER_OK;
	struct unit unit = number.unit.quantity ? number.unit : times->unit;

	if (is_number && unit.quantity == QUANTITY_TIME && (*text == '+' || !times->date_kind) &&
	    number_ns(&number, unit, time_ns)) {
		*time_ns += *text == '+' ? first_ns : 0;
		return NULL;
	}
	return xasprintf("'%s' is not a time of this file; write it %s, or as in +2.5s from the "
			 "first row",
			 text, times->date_kind ? "as the file does" : "as in 2.5s");
}

bool times_are_wall(const struct times *times, int64_t time_ns)
{
	return times->date_kind ? times->date_kind == DATE_WALL
				: seconds_from_ns(time_ns) >= FIRST_UNIX_S;
}

static int compare_steps(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Returns N if every Nth step is long and the others are short, for at least three rounds. */
static size_t find_bursts(const int64_t *steps, size_t count)
{
	size_t rows = 1;

	while (rows < count && steps[rows] < 10 * steps[0])
		rows++;
	if (++rows > MAX_BURST_ROWS || count < 3 * rows - 1)
		return 0;
	for (size_t i = 0; i < count; i++)
		if ((steps[i] > steps[rows - 1] / 4) != ((i + 1) % rows == 0))
			return 0;
	return rows;
}

/* Looks at one rail's first times. Returns false if the first is unreadable, or one goes back. */
static bool survey(struct times *times, const struct layout *layout)
{
	AUTO_FREE int64_t *steps =
		xcalloc((size_t)(layout->head_end - layout->first), sizeof(*steps));
	int64_t last_ns, time_ns;
	size_t count = 0;
	bool goes_back = false;

	/* A later date may show whether the day comes first. */
	FOR_EACH_DATA_ROW(row, layout)
	free(times_parse(times, row, &time_ns));
	times->calendar.order = times->calendar.order ?: layout->format->options.date_order;
	times->days_ns = times->last_of_day_ns = 0;

	struct times copy = *times;
	AUTO_FREE char *first_problem = times_parse(&copy, layout->first, &last_ns);

	FOR_EACH_DATA_ROW(row, layout)
	{
		if (first_problem || row == layout->first ||
		    (layout->split && !text_equal(row_cell(row, layout->split->index),
						  first_cell(layout, layout->split))))
			continue;

		AUTO_FREE char *problem = times_parse(&copy, row, &time_ns);

		times->repeats |= !problem && time_ns == last_ns;
		goes_back |= !problem && time_ns < last_ns;
		if (problem || time_ns <= last_ns)
			continue;
		steps[count++] = MIN(time_ns - last_ns, 2000 * DAY_NS);
		last_ns = time_ns;
	}
	times->resolution_ns = copy.resolution_ns;
	times->burst_rows = find_bursts(steps, count);
	SORT(steps, count, compare_steps);
	/* The upper quartile, since some instruments timestamp rows in bursts. */
	times->step_ns = count ? steps[(count - 1) * 3 / 4] : 0;
	return !first_problem && !goes_back;
}

/* Returns the unit in which the column's first number is a Unix time, if there is one. */
static struct unit unix_unit(const struct layout *layout, const struct column *column)
{
	struct number number;

	if (number_parse(first_cell(layout, column), &(struct notation){}, &number) != NUMBER_OK)
		return (struct unit){};
	for (int exponent = 0; exponent >= -9; exponent -= 3) {
		struct unit unit = { QUANTITY_TIME, exponent, 1 };
		double seconds = number_value(&number, unit);

		if (seconds >= FIRST_UNIX_S && seconds <= LAST_UNIX_S)
			return unit;
	}
	return (struct unit){};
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
	FOR_EACH_DATA_ROW(row, layout)
	{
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

	const struct column *amount = columns.amounts[0];

	*times = (struct times){ values, columns, { layout->options->date_order } };
	times->unit = !amount			      ? (struct unit){ QUANTITY_TIME, 0, 1 }
		      : amount->heading.unit.quantity ? amount->heading.unit
						      : unix_unit(layout, amount);
	if (columns.clock || columns.date[0]) {
		AUTO_FREE char *text = date_text(&columns, layout->first);
		enum date_kind kind = date_parse(text, &times->calendar, &(int64_t){ 0 });

		times->date_kind =
			kind == DATE_TIME_OF_DAY || kind == DATE_TIME_OF_HOUR ? kind : DATE_WALL;
	}

	bool is_usable = survey(times, layout);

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

			double hz =
				1 / number_value(&number, number.unit.quantity
								  ? number.unit
								  : (struct unit){ .multiple = 1 });

			return hz >= 1e-5 && hz <= 1e10 ? hz : 0;
		}
	}
	return 0;
}

bool times_start(struct times *times, struct layout *layout, struct values *values)
{
	const struct column *first = times_first_column(layout);
	struct time_columns named = {};
	size_t named_count = 0;

	FOR_EACH(choice, layout->choices, layout->choice_count) {
		if (choice->named->role == ROLE_TIME && ++named_count)
			add_part(&named, layout, choice->column, false);
	}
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
			     "energy is "
			     "wrong: log a column that names the device, and give it to --split",
			     times->burst_rows);
	return layout->time.main || layout->rate_hz || layout->duration ||
	       layout->options->is_live ||
	       layout_fail(
		       layout, NULL,
		       "no column is known to be the time; name it as in --time 1:s, or give the "
		       "rows per second with --rate HZ");
}

char *times_source(const struct layout *layout)
{
	char *list = NULL;

	if (layout->rate_hz)
		return xasprintf("a rate of %g Hz", layout->rate_hz);
	FOR_EACH(column, layout->columns, layout->column_count)
		if (layout_is_time_column(layout, column))
			column_list_add(&list, column);
	return list ?: xstrdup("their arrival");
}
