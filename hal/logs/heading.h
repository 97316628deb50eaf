// SPDX-License-Identifier: Apache-2.0
/* What a column's heading says: "Main Current (mA)", "I [mA]", "power_uW", "t/s". */
#pragma once

#include "hal/logs/cell.h"

struct heading {
	/* As in the file, and without its unit. */
	char *text, *title;
	/* What is left without the words for the quantity: "Main". It may be empty. */
	char *channel;
	enum quantity quantity;
	struct unit unit;
	/* A limit, a peak or the like, which is no reading to integrate. */
	bool is_aside;
	bool says_date, says_unix, says_unit;
	/* It may say whose reading a row holds. */
	bool says_key;
};

/* `unit_cell` is from a row of units under the header, or blank. */
struct heading heading_parse(const char *text, const char *unit_cell);
void heading_done(struct heading *heading);
/* A unit alone, in brackets or not. */
struct unit heading_unit(const char *cell);
