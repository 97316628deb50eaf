// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/layout/times.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/order.h"

#define DAY_NS (86400 * NS_PER_S)
#define MAX_TIME_NS INT64_C(4600000000000000000)
#define MAX_DAYS 36500
/* Numbers in this range, the years 2001 to 2100, are Unix times and not an uptime. */
#define FIRST_UNIX_S 1e9
#define LAST_UNIX_S 4.1e9
#define MAX_BURST_ROWS 16

static void append_part(struct bytes *text, char separator, const char *part)
{
	size_t size = strlen(part);
	char *at = (char *)bytes_reserve(text, size + sizeof(" 12:00:00.000000"));

	if (text->size)
		*at++ = separator;
	text->size = (size_t)((uint8_t *)mempcpy(at, part, size + 1) - text->data) - 1;
}

static char *date_text(const struct time_columns *columns, const struct row *row)
{
	struct bytes text = {};

	FOR_EACH(date, columns->date, COUNT_OF(columns->date))
		if (*date)
			append_part(&text, '-', row_cell(row, (*date)->index));
	append_part(&text, ' ', columns->clock ? row_cell(row, columns->clock->index) : "0:00");
	return (char *)text.data;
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

__attribute__((noinline)) static char *parse_date(struct times *times, const struct row *row,
						  int64_t *time_ns)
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
		/* Most rows have as many decimals as the one before. */
		if (number.exponent + unit.exponent != times->last_digit.exponent ||
		    unit.multiple != times->last_digit.multiple) {
			times->last_digit = unit;
			times->last_digit.exponent += number.exponent;
			update_resolution(times, 1e9 * number_value(&(struct number){ .digits = 1 },
								    times->last_digit));
		}
		if (!number_ns(&number, unit, &ns) || llabs(*time_ns + ns) > MAX_TIME_NS)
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
	return xasprintf(
		"'%s' is not a time of this file; write it %s, or as in +2.5s from the first row",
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
static bool measure_steps(struct times *times, const struct layout *layout)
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

	FOR_EACH_FIRST_RAIL_ROW(row, layout) {
		if (first_problem || row == layout->first)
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

bool times_start(struct times *times, struct values *values, struct time_columns columns)
{
	const struct layout *layout = values->layout;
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
	return measure_steps(times, layout);
}
