// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/import_options.h"

#include <math.h>
#include <string.h>

#include "agent/record/mark.h"
#include "base/text.h"

struct import_options import_options;

static const char *parse_date(const char *text, void *value)
{
	int64_t ns = 0;

	if (date_parse(text, &(struct calendar){}, &ns) != DATE_WALL || ns <= 0)
		return "write a date and time, such as 2024-03-01T12:00:00.250+01:00";
	*(int64_t *)value = ns;
	return NULL;
}

static const char *parse_delimiter(const char *text, void *value)
{
	if (text_is_one_of(text, "tab \\t"))
		text = "\t";
	else if (text_is_one_of(text, "space"))
		text = " ";
	if (strlen(text) != 1 || !strchr("\t ,;|:~^!&*/", *text))
		return "write one character, such as ';', or tab or space";
	*(char *)value = *text;
	return NULL;
}

static const char *parse_decimal_mark(const char *text, void *value)
{
	if (!text_is_one_of(text, "point dot . comma ,"))
		return "write point or comma";
	*(char *)value = text_is_one_of(text, "comma ,") ? ',' : '.';
	return NULL;
}

static const char *parse_date_order(const char *text, void *value)
{
	if (!text_is_one_of(text, "dmy mdy"))
		return "write dmy if the day comes first, or mdy";
	*(enum date_order *)value =
		text_is_one_of(text, "dmy") ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
	return NULL;
}

static size_t count_columns(enum quantity quantity)
{
	size_t count = 0;

	FOR_EACH(column, import_options.log.columns, import_options.log.column_count)
		count += column->quantity == quantity;
	return count;
}

/* `value` points to the column's quantity. */
static const char *add_column(const char *text, void *value)
{
	APPEND(import_options.log.columns, import_options.log.column_count) =
		(struct named_column){ *(enum quantity *)value, text };
	return NULL;
}

static const char *add_voltage(const char *text, void *value)
{
	double volts = amount_parse(text, QUANTITY_VOLTAGE);

	if (isnan(volts))
		return add_column(text, &(enum quantity){ QUANTITY_VOLTAGE });
	if (!text[strspn(text, "0123456789")])
		usage_error("--voltage %s could be volts or a column; write %sV for the one, or "
			    "%s:V for the other",
			    text, text, text);
	if (!volts || fabs(volts) > 1e6 || import_options.log.volts)
		return "give one fixed --voltage, other than 0, such as 3.3V";
	import_options.log.volts = volts;
	return NULL;
}

static const char *add_name(const char *text, void *value)
{
	APPEND(import_options.log.names, import_options.log.name_count) = NULL;
	return value_name(text, &import_options.log.names[import_options.log.name_count - 1]);
}

static const char *add_mark(const char *text, void *value)
{
	const char *equals = strrchr(text, '=');

	if (!equals)
		return "write NAME=TIME, such as boot=2.5s";

	char *name = xasprintf("%.*s", (int)(equals - text), text);

	APPEND(import_options.marks, import_options.mark_count) =
		(struct import_mark){ name, equals + 1 };
	return mark_check_name(name);
}

static const char *parse_row_filter(const char *text, void *value)
{
	const char *equals = strchr(text, '=');

	if (import_options.log.key_column || !equals)
		return "give one --rows, as COLUMN=VALUE, such as index=0";
	import_options.log.key_column = xasprintf("%.*s", (int)(equals - text), text);
	import_options.log.key_value = equals + 1;
	return NULL;
}

static void check_options(void)
{
	if (count_columns(QUANTITY_TIME) > 1)
		usage_error("give only one --time");
	if (import_options.log.volts && count_columns(QUANTITY_VOLTAGE))
		usage_error("--voltage is either fixed or in columns; drop one");
	if (import_options.log.shunt_ohms && !count_columns(QUANTITY_CURRENT))
		usage_error("name the column of volts across the shunt with --current");
}

static const struct flag flags[] = {
	{ "name", 0, "NAME", add_name, NULL,
	  "Name the rail; repeat it to name several in order (default: from the column's heading, "
	  "else bench)" },
	{ "separate", 0, NULL, flag_set, &import_options.separate,
	  "State that the rails do not overlap, so that reports may add them up" },
	{ "period", 0, "DURATION", value_short_duration, &import_options.period_ns,
	  "Keep one sample every DURATION; the energy is still computed from every row" },
	{ .help = "CSV columns:" },
	{ "time", 0, "COLUMN", add_column, &(enum quantity){ QUANTITY_TIME },
	  "The column that holds the time. A COLUMN is a heading or a number from 1. Add :UNIT if "
	  "the heading has no unit, as in 1:ms" },
	{ "power", 0, "COLUMN", add_column, &(enum quantity){ QUANTITY_POWER },
	  "A column that holds a rail's power; repeatable" },
	{ "current", 0, "COLUMN", add_column, &(enum quantity){ QUANTITY_CURRENT },
	  "A column that holds a rail's current; repeatable" },
	{ "voltage", 0, "COLUMN", add_voltage, NULL,
	  "The voltage column for all currents; repeat it to give one for each current. Or a fixed "
	  "voltage, such as 3.3V" },
	{ "shunt", 0, "OHMS", value_resistance, &import_options.log.shunt_ohms,
	  "The --current columns hold the voltage across a shunt of this resistance" },
	{ "rows", 0, "COLUMN=VALUE", parse_row_filter, NULL,
	  "Read only the rows that have VALUE in COLUMN, for a file that interleaves several "
	  "rails" },
	{ .help = "CSV times:" },
	{ "rate", 0, "HZ", value_row_rate, &import_options.log.rate_hz,
	  "The number of rows a second, if the time column is missing or has too few digits" },
	{ "max-step", 0, "DURATION", value_short_duration, &import_options.max_step_ns,
	  "Treat a longer time between two rows as a gap (default: 4 times the usual time)" },
	{ "start", 0, "DATE", parse_date, &import_options.start_ns,
	  "The date and time of the first row, for merging by the wall clock" },
	{ "mark", 0, "NAME=TIME", add_mark, NULL,
	  "Add a mark at TIME on the instrument's clock, or at +TIME after the first row; "
	  "repeatable" },
	{ .help = "CSV syntax:" },
	{ "delimiter", 0, "CHARACTER", parse_delimiter, &import_options.log.delimiter,
	  "The character that separates the columns" },
	{ "decimal", 0, "MARK", parse_decimal_mark, &import_options.log.decimal_mark,
	  "The decimal mark: point or comma" },
	{ "dates", 0, "ORDER", parse_date_order, &import_options.log.date_order,
	  "The order of day and month in a date such as 01/02/2024: dmy or mdy" },
	{ "skip", 0, "LINES", value_count, &import_options.log.skipped_lines,
	  "Skip this many lines at the start of the file" },
	{},
};

const struct flag_group import_flags = { flags, check_options };
