// SPDX-License-Identifier: Apache-2.0
/* Parses a column's heading, such as "Main Current (mA)", "I [mA]", "power_uW" or "t/s". */
#pragma once

#include "hal/logs/cell.h"

struct heading {
	/* The heading as it is in the file, and the same without its unit. */
	char *text, *title;
	/* The title without the words for the quantity, such as "Main". It may be empty. */
	char *channel;
	enum quantity quantity;
	struct unit unit;
	/* The column holds a limit, a peak or the like, which must not be integrated. */
	bool is_auxiliary, is_power_factor;
	bool mentions_time, mentions_date, mentions_unix, mentions_unit;
	/* The heading ends in a word such as "channel", so the column may name each row's rail. */
	bool ends_in_key;
	/* It has a word such as "sample", such as "cumulative", or such as "delta". */
	bool mentions_count, mentions_total, mentions_step;
};

/* `unit_cell` is from a row of units under the header, or blank. */
struct heading heading_parse(const char *text, const char *unit_cell);
void heading_done(struct heading *heading);
/* Parses a cell that holds only a unit, with or without brackets. */
struct unit heading_unit(const char *cell);
