// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/common/import_options.h"

#include <math.h>
#include <string.h>

#include "agent/cli/common/meter_options.h"
#include "agent/record/mark.h"
#include "base/text.h"

enum {
	KEY_TIME = 0x300,
	KEY_POWER,
	KEY_CURRENT,
	KEY_VOLTAGE,
	KEY_SHUNT,
	KEY_RATE,
	KEY_NAME,
	KEY_SEPARATE,
	KEY_START,
	KEY_MARK,
	KEY_MAX_STEP,
	KEY_PERIOD,
	KEY_DELIMITER,
	KEY_DECIMAL,
	KEY_DATES,
	KEY_SKIP,
	KEY_ROWS,
};

static const char *value_date(const char *text, void *value)
{
	int64_t ns = 0;

	if (date_parse(text, &(struct calendar){}, &ns) != DATE_WALL || ns <= 0)
		return "write a date and time, such as 2024-03-01T12:00:00.250+01:00";
	*(int64_t *)value = ns;
	return NULL;
}

static const char *value_delimiter(const char *text, void *value)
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

static const char *value_decimal_mark(const char *text, void *value)
{
	if (!text_is_one_of(text, "point dot . comma ,"))
		return "write point or comma";
	*(char *)value = text_is_one_of(text, "comma ,") ? ',' : '.';
	return NULL;
}

static const char *value_date_order(const char *text, void *value)
{
	if (!text_is_one_of(text, "dmy mdy"))
		return "write dmy if the day comes first, or mdy";
	*(enum date_order *)value =
		text_is_one_of(text, "dmy") ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
	return NULL;
}

static size_t count_columns(const struct import_options *options, enum quantity quantity)
{
	size_t count = 0;

	FOR_EACH(column, options->log.columns, options->log.column_count)
		count += column->quantity == quantity;
	return count;
}

static void add_column(struct import_options *options, enum quantity quantity, const char *text)
{
	APPEND(options->log.columns, options->log.column_count) =
		(struct named_column){ quantity, text };
}

static void add_voltage(struct argp_state *state, struct import_options *options, const char *text)
{
	double volts = amount_parse(text, QUANTITY_VOLTAGE);

	if (isnan(volts))
		add_column(options, QUANTITY_VOLTAGE, text);
	else if (!text[strspn(text, "0123456789")])
		argp_error(
			state,
			"--voltage %s could be volts or a column; write %sV for the one, or %s:V "
			"for the other",
			text, text, text);
	else if (!volts || fabs(volts) > 1e6 || options->log.volts)
		argp_error(state, "give one fixed --voltage, other than 0, such as 3.3V");
	else
		options->log.volts = volts;
}

static void add_mark(struct argp_state *state, struct import_options *options, char *text)
{
	char *equals = strrchr(text, '=');
	const char *problem = "write NAME=TIME, such as boot=2.5s";

	if (equals) {
		*equals = '\0';
		problem = mark_check_name(text);
		APPEND(options->marks, options->mark_count) =
			(struct import_mark){ text, equals + 1 };
	}
	if (problem)
		argp_error(state, "bad --mark: %s", problem);
}

static void choose_rows(struct argp_state *state, struct import_options *options, char *text)
{
	if (options->log.key_column || !strchr(text, '='))
		argp_error(state, "give one --rows, as COLUMN=VALUE, such as index=0");
	options->log.key_column = strsep(&text, "=");
	options->log.key_value = text;
}

static void check_options(struct argp_state *state, const struct import_options *options)
{
	if (count_columns(options, QUANTITY_TIME) > 1)
		argp_error(state, "a file has one --time");
	if (options->log.volts && count_columns(options, QUANTITY_VOLTAGE))
		argp_error(state, "--voltage is either fixed or in columns; drop one");
	if (options->log.shunt_ohms && !count_columns(options, QUANTITY_CURRENT))
		argp_error(state, "name the column of volts across the shunt with --current");
}

static error_t parse_value(int key, const char *text, struct argp_state *state,
			   struct import_options *options)
{
	const struct {
		int key;
		const char *flag;
		value_parser *parse;
		void *value;
	} values[] = {
		{ KEY_SHUNT, "--shunt", value_resistance, &options->log.shunt_ohms },
		{ KEY_RATE, "--rate", value_row_rate, &options->log.rate_hz },
		{ KEY_START, "--start", value_date, &options->start_ns },
		{ KEY_MAX_STEP, "--max-step", value_short_duration, &options->max_step_ns },
		{ KEY_PERIOD, "--period", value_short_duration, &options->period_ns },
		{ KEY_DELIMITER, "--delimiter", value_delimiter, &options->log.delimiter },
		{ KEY_DECIMAL, "--decimal", value_decimal_mark, &options->log.decimal_mark },
		{ KEY_DATES, "--dates", value_date_order, &options->log.date_order },
		{ KEY_SKIP, "--skip", value_count, &options->log.skipped_lines },
	};

	FOR_EACH(value, values, COUNT_OF(values)) {
		if (value->key == key) {
			option_parse(state, value->flag, value->parse, text, value->value);
			return 0;
		}
	}
	return ARGP_ERR_UNKNOWN;
}

static error_t parse_flag(int key, char *text, struct argp_state *state)
{
	struct import_options *options = state->input;

	switch (key) {
	case KEY_TIME:
	case KEY_POWER:
	case KEY_CURRENT:
		add_column(options, (enum quantity)(QUANTITY_TIME + key - KEY_TIME), text);
		return 0;
	case KEY_VOLTAGE:
		add_voltage(state, options, text);
		return 0;
	case KEY_NAME:
		APPEND(options->log.names, options->log.name_count) = NULL;
		option_parse(state, "--name", value_name, text,
			     &options->log.names[options->log.name_count - 1]);
		return 0;
	case KEY_MARK:
		add_mark(state, options, text);
		return 0;
	case KEY_ROWS:
		choose_rows(state, options, text);
		return 0;
	case KEY_SEPARATE:
		options->separate = true;
		return 0;
	case ARGP_KEY_END:
		check_options(state, options);
		return 0;
	default:
		return parse_value(key, text, state, options);
	}
}

static const struct argp_option flags[] = {
	{ "name", KEY_NAME, "NAME", 0,
	  "Name the rail, or each in turn (default: from its heading, or bench)" },
	{ "separate", KEY_SEPARATE, NULL, 0,
	  "The rails share no energy, so reports may add them up" },
	{ "period", KEY_PERIOD, "DURATION", 0,
	  "Keep a sample this often; the energy still comes from every row" },
	{ .doc = "CSV columns:" },
	{ "time", KEY_TIME, "COLUMN", 0,
	  "The time. A column is a heading or a number from 1, then :UNIT if the header has "
	  "none, as in 1:ms" },
	{ "power", KEY_POWER, "COLUMN", 0, "A rail's power; repeatable" },
	{ "current", KEY_CURRENT, "COLUMN", 0, "A rail's current; repeatable" },
	{ "voltage", KEY_VOLTAGE, "COLUMN", 0,
	  "The voltage of all currents or of each in turn, or a fixed one such as 3.3V" },
	{ "shunt", KEY_SHUNT, "OHMS", 0, "--current names the volts across this shunt" },
	{ "rows", KEY_ROWS, "COLUMN=VALUE", 0,
	  "Read only these rows, where several rails take turns" },
	{ .doc = "CSV times:" },
	{ "rate", KEY_RATE, "HZ", 0,
	  "The rows a second, where the time is missing or has too few digits" },
	{ "max-step", KEY_MAX_STEP, "DURATION", 0,
	  "A longer step between two rows is a gap (default: 4 usual steps)" },
	{ "start", KEY_START, "DATE", 0,
	  "When the first row was measured, for merging by the wall clock" },
	{ "mark", KEY_MARK, "NAME=TIME", 0,
	  "Mark this time of the instrument, or +TIME from the first row; repeatable" },
	{ .doc = "Ambiguous CSV:" },
	{ "delimiter", KEY_DELIMITER, "CHARACTER", 0, "What parts the cells" },
	{ "decimal", KEY_DECIMAL, "MARK", 0, "The decimal mark: point or comma" },
	{ "dates", KEY_DATES, "ORDER", 0, "How to read 01/02/2024: dmy or mdy" },
	{ "skip", KEY_SKIP, "LINES", 0, "Leave out this many lines at the top" },
	{},
};

const struct argp import_options_parser = { flags, parse_flag };

void import_options_done(struct import_options *options)
{
	FOR_EACH(name, options->log.names, options->log.name_count)
		free(*name);
	free(options->log.names);
	free(options->log.columns);
	free(options->marks);
}
