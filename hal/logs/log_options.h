// SPDX-License-Identifier: Apache-2.0
/* What a user or a format says about a log. Whatever is zero is detected from the log itself. */
#pragma once

#include <stddef.h>

#include "hal/logs/date.h"
#include "hal/units.h"

/* What a column is used as. Those from ROLE_POWER to ROLE_CHARGE make a rail. */
enum role {
	ROLE_TIME,
	ROLE_DURATION,
	ROLE_POWER,
	ROLE_CURRENT,
	ROLE_ENERGY,
	ROLE_ROW_ENERGY,
	ROLE_CHARGE,
	ROLE_VOLTAGE,
	ROLE_SPLIT,
	ROLE_ROWS,
	ROLE_IGNORE,
};

struct named_column {
	enum role role;
	/* Its heading or number, then optionally ":UNIT". A * stands for any text. */
	char *text;
	/* For ROLE_ROWS: only the rows that have this value in the column are read. */
	char *value;
};

struct log_options {
	/* From log_formats_load(). With NULL, only plain tables are read. */
	const struct log_formats *formats;
	/* A program is still writing it. Rows need no time, and a bad row is only a gap. */
	bool is_live;

	struct named_column *columns;
	size_t column_count;
	/* The rails' names, in order. */
	char **names;
	size_t name_count;
	/* Readings that mean an error, as the log writes them. */
	double *error_codes;
	size_t error_code_count;
	/* The name or file of a format, to pass to log_formats_load(). */
	char *format;
	/* A fixed voltage, the shunt that a current was measured across, and rows per second. */
	double volts, shunt_ohms, rate_hz;
	uint64_t skipped_lines, last_line;
	char delimiter, decimal_mark;
	enum date_order date_order;
	/* Readings of a rail that have the same time are averaged. */
	bool averages;
};

/*
 * Sets the option that `railtrace import` calls --KEY, other than --name. Returns NULL, or a string
 * constant that says what is wrong, which is `log_options_unknown_key` for any other key.
 */
const char *log_options_set(struct log_options *options, const char *key, const char *text);
extern const char log_options_unknown_key[];
/* Returns NULL, or a string constant that says which options contradict each other. */
const char *log_options_check(const struct log_options *options);
/* Frees everything except `formats`. */
void log_options_done(struct log_options *options);

/* Whether a column is named for any role from `first` to `last`. */
bool log_options_has_role(const struct log_options *options, enum role first, enum role last);

/* The key of the role's option, and the quantity that its column holds. */
const char *role_key(enum role role);
enum quantity role_quantity(enum role role);

static inline bool role_makes_rail(enum role role)
{
	return role >= ROLE_POWER && role <= ROLE_CHARGE;
}
