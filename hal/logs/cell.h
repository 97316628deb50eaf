// SPDX-License-Identifier: Apache-2.0
/* Says what kind of text a cell of an instrument's log holds. */
#pragma once

#include "hal/units.h"

/* For messages about a column: the name of its quantity, and a few of that quantity's units. */
const char *quantity_name(enum quantity quantity);
/* The name with its article. */
const char *quantity_phrase(enum quantity quantity);
const char *quantity_units(enum quantity quantity);

/* Whether the cell is blank, "NaN" or the like. */
bool cell_is_missing(const char *text);
/* Whether the cell is "OL", "inf" or the like, which means that the input was out of range. */
bool cell_is_overload(const char *text);
/* Whether the cell looks like a number, a date or a time of day, in any notation. */
bool cell_is_value(const char *text);
/* Whether the cell is such a value, or a word for an overload or a missing one. */
bool cell_is_reading(const char *text);
/* Whether the cell is a number, with or without a unit. `number` gets it. */
bool cell_is_number(const char *text, struct number *number);
/* Whether the cell has nothing but digits. A blank one counts. */
bool cell_is_digits(const char *text);
/* Returns a cell's number in base units, or as it stands if it has no unit. */
double cell_number_value(const struct number *number);
/* Whether the cell equals the pattern, in which * stands for any text. Letter case is ignored. */
bool cell_matches(const char *text, const char *pattern);
