// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/log_options.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "hal/logs/cell.h"

const char log_options_unknown_key[] = "there is no such key";

static const struct {
	const char *key;
	enum quantity quantity;
} roles[] = {
	[ROLE_TIME] = { "time", QUANTITY_TIME },
	[ROLE_DURATION] = { "duration", QUANTITY_TIME },
	[ROLE_POWER] = { "power", QUANTITY_POWER },
	[ROLE_CURRENT] = { "current", QUANTITY_CURRENT },
	[ROLE_ENERGY] = { "energy", QUANTITY_ENERGY },
	[ROLE_ROW_ENERGY] = { "energy-per-row", QUANTITY_ENERGY },
	[ROLE_CHARGE] = { "charge", QUANTITY_CHARGE },
	[ROLE_VOLTAGE] = { "voltage", QUANTITY_VOLTAGE },
	[ROLE_SPLIT] = { "split" },
	[ROLE_ROWS] = { "rows" },
	[ROLE_IGNORE] = { "ignore" },
};

const char *role_key(enum role role)
{
	return roles[role].key;
}

enum quantity role_quantity(enum role role)
{
	return roles[role].quantity;
}

bool log_options_has_role(const struct log_options *options, enum role first, enum role last)
{
	FOR_EACH(column, options->columns, options->column_count)
		if (column->role >= first && column->role <= last)
			return true;
	return false;
}

static const char *set_volts(struct log_options *options, const char *text, double volts)
{
	if (cell_is_digits(text))
		return "it could be volts or a column; write 5V for the one, or 5:V for the other";
	if (!volts || fabs(volts) > 1e6 || options->volts)
		return "give one fixed --voltage, other than 0, such as 3.3V";
	options->volts = volts;
	return NULL;
}

static const char *add_column(struct log_options *options, enum role role, const char *text)
{
	const char *equals = role == ROLE_ROWS ? strchr(text, '=') : NULL;
	double volts = role == ROLE_VOLTAGE ? amount_parse(text, QUANTITY_VOLTAGE) : NAN;

	if (!isnan(volts))
		return set_volts(options, text, volts);
	if (role == ROLE_ROWS && (!equals || log_options_has_role(options, role, role)))
		return "give one --rows, as COLUMN=VALUE, such as index=0";
	if ((role == ROLE_SPLIT || role == ROLE_DURATION) &&
	    log_options_has_role(options, role, role))
		return "name only one such column";
	APPEND(options->columns, options->column_count) = (struct named_column){
		role, equals ? xasprintf("%.*s", (int)(equals - text), text) : xstrdup(text),
		equals ? xstrdup(equals + 1) : NULL
	};
	return NULL;
}

static const char *set_shunt(struct log_options *options, const char *text)
{
	options->shunt_ohms = amount_parse(text, QUANTITY_RESISTANCE);
	return options->shunt_ohms >= 1e-9 && options->shunt_ohms <= 1e9
		       ? NULL
		       : "write a resistance, such as 10mOhm, or 0.1 for ohms";
}

static const char *set_rate(struct log_options *options, const char *text)
{
	options->rate_hz = amount_parse(text, QUANTITY_RATE);
	return options->rate_hz >= 1e-5 && options->rate_hz <= 1e9
		       ? NULL
		       : "write the rows per second, up to 1000MHz, such as 5000, 0.5 or 100kHz";
}

static const char *parse_lines(const char *text, uint64_t *lines)
{
	double count = amount_parse(text, QUANTITY_NONE);

	if (!(count >= 1 && count <= 1e15) || count != floor(count))
		return "write a whole number, 1 or more";
	*lines = (uint64_t)count;
	return NULL;
}

static const char *set_skip(struct log_options *options, const char *text)
{
	return parse_lines(text, &options->skipped_lines);
}

static const char *set_last_line(struct log_options *options, const char *text)
{
	return parse_lines(text, &options->last_line);
}

static const char *set_delimiter(struct log_options *options, const char *text)
{
	if (text_is_one_of(text, "tab \\t"))
		text = "\t";
	else if (text_is_one_of(text, "space"))
		text = " ";
	if (strlen(text) != 1 || !strchr("\t ,;|:~^!&*/", *text))
		return "write one character, such as ';', or tab or space";
	options->delimiter = *text;
	return NULL;
}

static const char *set_decimal_mark(struct log_options *options, const char *text)
{
	options->decimal_mark = text_is_one_of(text, "comma ,") ? ',' : '.';
	return text_is_one_of(text, "point dot . comma ,") ? NULL : "write point or comma";
}

static const char *set_date_order(struct log_options *options, const char *text)
{
	options->date_order = text_is_one_of(text, "dmy") ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
	return text_is_one_of(text, "dmy mdy") ? NULL : "write dmy if the day comes first, or mdy";
}

static const char *set_same_time(struct log_options *options, const char *text)
{
	options->averages = true;
	return text_is_one_of(text, "mean") ? NULL : "write mean";
}

static const char *add_error_code(struct log_options *options, const char *text)
{
	double code = amount_parse(text, QUANTITY_NONE);

	APPEND(options->error_codes, options->error_code_count) = code;
	return isnan(code) ? "write a number without a unit, such as -1" : NULL;
}

static const char *set_format(struct log_options *options, const char *text)
{
	free(options->format);
	options->format = xstrdup(text);
	return NULL;
}

const char *log_options_set(struct log_options *options, const char *key, const char *text)
{
	static const struct {
		const char *key;
		const char *(*set)(struct log_options *options, const char *text);
	} setters[] = {
		{ "shunt", set_shunt },
		{ "rate", set_rate },
		{ "skip", set_skip },
		{ "last-line", set_last_line },
		{ "delimiter", set_delimiter },
		{ "decimal", set_decimal_mark },
		{ "dates", set_date_order },
		{ "same-time", set_same_time },
		{ "error-code", add_error_code },
		{ "format", set_format },
	};

	for (enum role role = 0; role < COUNT_OF(roles); role++)
		if (text_is_one_of(key, roles[role].key))
			return add_column(options, role, text);
	FOR_EACH(setter, setters, COUNT_OF(setters))
		if (text_is_one_of(key, setter->key))
			return setter->set(options, text);
	return log_options_unknown_key;
}

const char *log_options_check(const struct log_options *options)
{
	if (options->volts && log_options_has_role(options, ROLE_VOLTAGE, ROLE_VOLTAGE))
		return "--voltage is either fixed or in columns; drop one";
	if (options->shunt_ohms && !log_options_has_role(options, ROLE_CURRENT, ROLE_CURRENT))
		return "name the column of volts across the shunt with --current";
	return NULL;
}

void log_options_done(struct log_options *options)
{
	FOR_EACH(column, options->columns, options->column_count) {
		free(column->text);
		free(column->value);
	}
	FOR_EACH(name, options->names, options->name_count)
		free(*name);
	free(options->columns);
	free(options->names);
	free(options->error_codes);
	free(options->format);
	*options = (struct log_options){};
}
