// SPDX-License-Identifier: Apache-2.0
/* Numbers and units as instruments and spreadsheets write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum quantity {
	QUANTITY_NONE,
	QUANTITY_TIME,
	QUANTITY_POWER,
	QUANTITY_CURRENT,
	QUANTITY_VOLTAGE,
};

/* It is `multiple` times ten to the `exponent` of the SI unit. Zeroed, it is unknown. */
struct unit {
	enum quantity quantity;
	int exponent, multiple;
};

/* Kept in decimal, so that 1.5 W and 1500 mW come to the very same value. */
struct number {
	bool negative;
	uint64_t digits;
	int exponent;
	/* If the cell has one of its own, as in "1.5 mA". */
	struct unit unit;
};

/* How a file writes its numbers. Zeroed, nothing is known. */
struct notation {
	/* The decimal mark. */
	char mark;
	/* The user named it, so the other mark can only part thousands. */
	bool given;
};

enum number_problem {
	NUMBER_FINE,
	NUMBER_NONE,
	/* It could be a fraction or thousands. */
	NUMBER_AMBIGUOUS,
	NUMBER_OTHER_MARK,
};

struct unit unit_parse(const char *text);
const char *quantity_name(enum quantity quantity);
/* A few of its units, for messages. */
const char *quantity_units(enum quantity quantity);

/* A number that can only be read one way teaches the notation its decimal mark. */
enum number_problem number_parse(const char *text, struct notation *notation,
				 struct number *number);
/* In the SI unit. */
double number_value(const struct number *number, struct unit unit);
/* Exact to the nanosecond. Gives false if it is too large. */
bool number_ns(const struct number *number, struct unit unit, int64_t *ns);

/* The words have spaces between. Letter case is ignored. */
bool cell_is_one_of(const char *text, const char *words);
/* Blank, "NaN" and the like. */
bool cell_is_missing(const char *text);
/* "OL", "inf" and the like. */
bool cell_is_overload(const char *text);
/* Whether it looks like a number, a date or a time of day, in any notation. */
bool cell_is_value(const char *text);
