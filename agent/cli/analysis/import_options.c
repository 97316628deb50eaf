// SPDX-License-Identifier: Apache-2.0
#include "agent/cli/analysis/import_options.h"

#include <string.h>

#include "agent/marks/mark.h"

struct import_options import_options;

static const char *parse_date(const char *text, void *value)
{
	int64_t ns = 0;

	if (date_parse(text, &(struct calendar){}, &ns) != DATE_WALL || ns <= 0)
		return "write a date and time, such as 2024-03-01T12:00:00.250+01:00";
	*(int64_t *)value = ns;
	return NULL;
}

/* `key` is the flag's name. */
static const char *set_log_option(const char *text, void *key)
{
	return log_options_set(&import_options.log, key, text);
}

#define LOG_FLAG(key, argument, help)                       \
	{                                                   \
		key, 0, argument, set_log_option, key, help \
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

static void check_options(void)
{
	const char *problem = log_options_check(&import_options.log);

	if (problem)
		usage_error("%s", problem);
}

static const struct flag flags[] = {
	{ "name", 0, "NAME", add_name, NULL,
	  "Name the rail; repeat it to name several in order (default: from the column's heading, "
	  "else bench)" },
	{ "separate", 0, NULL, flag_set_true, &import_options.separate,
	  "State that the rails do not overlap, so that reports may add them up" },
	{ "period", 0, "DURATION", value_short_duration, &import_options.period_ns,
	  "Keep one sample every DURATION; the energy is still computed from every row" },
	{ .help = "Columns:" },
	LOG_FLAG("time", "COLUMN",
		 "The column that holds the time. A COLUMN is a heading, in which * stands for any "
		 "text, or a number from 1. Add :UNIT if "
		 "the heading has no unit, as in 1:ms. Repeat it for a time that is split over "
		 "columns"),
	LOG_FLAG("power", "COLUMN", "A column that holds a rail's power; repeatable"),
	LOG_FLAG("current", "COLUMN", "A column that holds a rail's current; repeatable"),
	LOG_FLAG("energy", "COLUMN",
		 "A column that holds a running total of a rail's energy; repeatable"),
	LOG_FLAG("energy-per-row", "COLUMN",
		 "A column that holds a rail's energy since the row before; repeatable"),
	LOG_FLAG("charge", "COLUMN",
		 "A column that holds a running total of a rail's charge; repeatable"),
	LOG_FLAG("voltage", "COLUMN",
		 "The voltage column for all currents; repeat it to give one for each current. Or "
		 "a fixed "
		 "voltage, such as 3.3V"),
	LOG_FLAG("shunt", "OHMS",
		 "The --current columns hold the voltage across a shunt of this resistance"),
	LOG_FLAG("ignore", "COLUMN", "A column that must not be used; repeatable"),
	LOG_FLAG("error-code", "NUMBER",
		 "A reading that means an error, and leaves a gap; repeatable"),
	LOG_FLAG("split", "COLUMN",
		 "Make a rail of each value in COLUMN, for a log whose rows are of several rails"),
	LOG_FLAG(
		"rows", "COLUMN=VALUE",
		"Read only the rows that have VALUE in COLUMN, for a file that interleaves several "
		"rails"),
	{ .help = "Times:" },
	LOG_FLAG(
		"rate", "HZ",
		"The number of rows a second, if the time column is missing or has too few digits"),
	LOG_FLAG("duration", "COLUMN",
		 "The column that holds the time over which each row is a mean"),
	LOG_FLAG("same-time", "mean", "Average the readings that have the same time"),
	{ "max-step", 0, "DURATION", value_short_duration, &import_options.max_step_ns,
	  "Treat a longer time between two rows as a gap (default: 4 times the usual time)" },
	{ "start", 0, "DATE", parse_date, &import_options.start_ns,
	  "The date and time of the first row, for merging by the wall clock" },
	{ "mark", 0, "NAME=TIME", add_mark, NULL,
	  "Add a mark at TIME on the instrument's clock, or at +TIME after the first row; "
	  "repeatable" },
	{ .help = "Syntax:" },
	LOG_FLAG("format", "NAME",
		 "The log's format: a known tool's name, a file that describes it, or none for a "
		 "plain table (default: detected)"),
	LOG_FLAG("delimiter", "CHARACTER", "The character that separates the columns"),
	LOG_FLAG("decimal", "MARK", "The decimal mark: point or comma"),
	LOG_FLAG("dates", "ORDER",
		 "The order of day and month in a date such as 01/02/2024: dmy or mdy"),
	LOG_FLAG("skip", "LINES", "Skip this many lines at the start of the file"),
	LOG_FLAG("last-line", "LINE", "Read no further than this line"),
	{},
};

const struct flag_group import_flags = { flags, check_options };
