// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/values.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "hal/logs/labels.h"

#define DAY_NS (86400 * NS_PER_S)
#define MAX_DAYS 36500
/* Numbers in this range, the years 2001 to 2100, are Unix times and not an uptime. */
#define FIRST_UNIX_S 1e9
#define LAST_UNIX_S 4.1e9
/* SCPI instruments write 9.9E37 for an overload, and 9.91E37 for no reading. */
#define OVERLOAD 9e37

char *values_number(struct values *values, const struct row *row, const struct column *column,
		    struct number *number)
{
	const char *cell = row_cell(row, column->index);

	switch (number_parse(cell, &values->notation, number)) {
	case NUMBER_OK:
		return NULL;
	case NUMBER_AMBIGUOUS:
		return xasprintf(
			"'%.60s' in %s could be a fraction or thousands; say which mark is "
			"the decimal one with --decimal point or --decimal comma",
			cell, column->label);
	case NUMBER_OTHER_MARK:
		return xasprintf("'%.60s' in %s does not have the decimal %s of the other numbers; "
				 "write them all one way",
				 cell, column->label,
				 values->notation.decimal_mark == ',' ? "comma" : "point");
	default:
		return xasprintf("'%.60s' in %s is not a number; correct it, or %s", cell,
				 column->label,
				 column == values->layout->time ? "remove the row"
								: "leave it blank for a gap");
	}
}

static char *find_unit(const struct row *row, const struct column *column, enum quantity quantity,
		       struct unit of_column, const struct number *number, struct unit *unit)
{
	const char *name = quantity_name(quantity), *units = quantity_units(quantity);

	if (column->units) {
		const char *cell = row_cell(row, column->units->index);

		of_column = labels_unit(cell);
		if (of_column.quantity != quantity)
			return xasprintf(
				"'%.60s' in %s is not a unit of %s; correct it, or remove the row",
				cell, column->units->label, name);
	}
	*unit = number->unit.quantity ? number->unit : of_column;
	if (unit->quantity == quantity)
		return NULL;
	if (unit->quantity)
		return xasprintf("%s holds a %s here, and not a %s; correct the cell",
				 column->label, quantity_name(unit->quantity), name);
	return xasprintf("%s has no known unit; give it with --%s %zu:UNIT, such as %s",
			 column->label, name, column->index + 1, units);
}

char *values_reading(struct values *values, const struct row *row, const struct column *column,
		     double *reading, enum absence *absence)
{
	const char *cell = row_cell(row, column->index);
	const struct heading *heading = &column->heading;
	struct number number;
	struct unit unit = {};

	if (cell_is_missing(cell) || cell_is_overload(cell)) {
		*absence = cell_is_missing(cell) ? ABSENCE_BLANK : ABSENCE_OVERLOAD;
		return NULL;
	}

	char *problem =
		values_number(values, row, column, &number)
			?: find_unit(row, column, heading->quantity, heading->unit, &number, &unit);

	if (problem)
		return problem;
	*reading = number_value(&number, unit);
	if (fabs(*reading) > 1e12 && fabs(*reading) >= OVERLOAD * pow(10, unit.exponent))
		*absence = ABSENCE_OVERLOAD;
	return NULL;
}

static char *date_text(const struct layout *layout, const struct row *row)
{
	return xasprintf("%s%s%s", layout->date ? row_cell(row, layout->date->index) : "",
			 layout->date ? " " : "", row_cell(row, layout->time->index));
}

/* Keeps the finest resolution, since many programs drop trailing zeros. */
static void update_resolution(struct values *values, double ns)
{
	int64_t whole_ns = llround(fmin(fmax(ns, 1), (double)DAY_NS));

	if (!values->resolution_ns || whole_ns < values->resolution_ns)
		values->resolution_ns = whole_ns;
}

/* Returns the period after which a time without a date wraps to zero. */
static int64_t wrap_period_ns(enum date_kind kind)
{
	return kind == DATE_TIME_OF_HOUR ? DAY_NS / 24 : DAY_NS;
}

static char *read_date(struct values *values, const struct row *row, int64_t *time_ns)
{
	AUTO_FREE char *text = date_text(values->layout, row);
	enum date_kind kind = date_parse(text, &values->calendar, time_ns);

	if (kind == DATE_AMBIGUOUS)
		return xasprintf("in '%.60s' either the day or the month may come first; say which "
				 "with --dates dmy or --dates mdy",
				 text);
	if (!kind || kind != values->date_kind)
		return xasprintf(
			"'%.60s' is not a time such as %s; %s", text,
			values->date_kind == DATE_WALL		? "2024-03-01 12:00:00.250"
			: values->date_kind == DATE_TIME_OF_DAY ? "12:00:00.250"
								: "59:59.5",
			row == values->layout->first
				? "write the times in that form, or name another column with --time"
				: "correct it, or remove the row");
	update_resolution(values, (double)values->calendar.resolution_ns);
	if (kind != DATE_WALL) {
		int64_t wrap_ns = wrap_period_ns(kind);

		if (*time_ns < values->last_of_day_ns - wrap_ns / 2 &&
		    values->last_of_day_ns < wrap_ns + NS_PER_S &&
		    values->days_ns < MAX_DAYS * DAY_NS)
			values->days_ns += wrap_ns;
		values->last_of_day_ns = *time_ns;
		*time_ns += values->days_ns;
	}
	return NULL;
}

char *values_time(struct values *values, const struct row *row, int64_t *time_ns)
{
	const struct column *column = values->layout->time;
	struct number number;
	struct unit unit = {};

	if (values->date_kind)
		return read_date(values, row, time_ns);

	char *problem =
		values_number(values, row, column, &number)
			?: find_unit(row, column, QUANTITY_TIME, values->time_unit, &number, &unit);

	if (problem)
		return problem;
	update_resolution(
		values,
		1e9 * number_value(&(struct number){ .digits = 1, .exponent = number.exponent },
				   unit));
	if (number_ns(&number, unit, time_ns))
		return NULL;
	return xasprintf("'%.60s' in %s is over 140 years; check its unit",
			 row_cell(row, column->index), column->label);
}

char *values_user_time(const struct values *values, const char *text, int64_t first_ns,
		       int64_t *time_ns)
{
	struct calendar calendar = values->calendar;
	struct number number;
	enum date_kind kind = date_parse(text, &calendar, time_ns);

	if ((kind == DATE_TIME_OF_DAY || kind == DATE_TIME_OF_HOUR) && kind == values->date_kind) {
		*time_ns +=
			*time_ns < first_ns - wrap_period_ns(kind) / 2 ? wrap_period_ns(kind) : 0;
		return NULL;
	}
	if (kind == DATE_WALL && values_are_wall_times(values, first_ns))
		return NULL;

	bool is_number = number_parse(text, &(struct notation){ '.' }, &number) == NUMBER_OK;
	struct unit unit = number.unit.quantity ? number.unit : values->time_unit;

	if (is_number && unit.quantity == QUANTITY_TIME && (*text == '+' || !values->date_kind) &&
	    number_ns(&number, unit, time_ns)) {
		*time_ns += *text == '+' ? first_ns : 0;
		return NULL;
	}
	return xasprintf("'%s' is not a time of this file; write it %s, or as in +2.5s from the "
			 "first row",
			 text, values->date_kind ? "as the file does" : "as in 2.5s");
}

bool values_are_wall_times(const struct values *values, int64_t time_ns)
{
	return values->date_kind ? values->date_kind == DATE_WALL
				 : seconds_from_ns(time_ns) >= FIRST_UNIX_S;
}

/*
 * Guesses the unit of a Unix time. A large integer could also be microseconds of uptime, so it
 * counts only if the heading says "unix" or the like.
 */
static struct unit unix_unit(const struct column *column, const char *cell)
{
	struct number number;

	if (number_parse(cell, &(struct notation){}, &number) != NUMBER_OK)
		return (struct unit){};
	for (int exponent = 0; exponent >= -9; exponent -= 3) {
		struct unit unit = { QUANTITY_TIME, exponent, 1 };
		double seconds = number_value(&number, unit);

		if (seconds >= FIRST_UNIX_S && seconds <= LAST_UNIX_S &&
		    (column->heading.mentions_unix || (!exponent && strpbrk(cell, ".,"))))
			return unit;
	}
	return (struct unit){};
}

static void detect_decimal_mark(struct values *values, const struct row *row,
				const struct column *column)
{
	if (column)
		number_parse(row_cell(row, column->index), &values->notation, &(struct number){});
}

void values_start(struct values *values, const struct rows *rows, const struct layout *layout,
		  const struct log_options *options)
{
	*values = (struct values){ layout,
				   { options->decimal_mark, options->decimal_mark },
				   { options->date_order } };
	values->time_unit = (struct unit){ QUANTITY_TIME, 0, 1 };
	if (layout->time) {
		const char *cell = row_cell(layout->first, layout->time->index);
		AUTO_FREE char *text = date_text(layout, layout->first);

		values->time_unit = layout->time->heading.unit.quantity
					    ? layout->time->heading.unit
					    : unix_unit(layout->time, cell);
		if (strchr(cell, ':')) {
			enum date_kind kind = date_parse(text, &values->calendar, &(int64_t){ 0 });

			values->date_kind = kind == DATE_TIME_OF_DAY || kind == DATE_TIME_OF_HOUR
						    ? kind
						    : DATE_WALL;
		}
	}
	for (const struct row *row = layout->first; row < layout->head_end; row++) {
		if (row_is_comment(row))
			continue;
		if (values->date_kind)
			free(read_date(values, row, &(int64_t){ 0 }));
		detect_decimal_mark(values, row, layout->time);
		detect_decimal_mark(values, row, layout->exported.energy);
		FOR_EACH(rail, layout->rails, layout->rail_count) {
			detect_decimal_mark(values, row, rail->reading);
			detect_decimal_mark(values, row, rail->voltage);
		}
	}
	values->days_ns = values->last_of_day_ns = 0;
	/* Assume that 1.500 is a fraction, unless semicolons separate the cells, as in Europe. */
	if (!values->notation.decimal_mark && rows_delimiter(rows) != ';')
		values->notation.decimal_mark = '.';
}
