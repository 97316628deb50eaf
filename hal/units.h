// SPDX-License-Identifier: Apache-2.0
/* The one parser of numbers with units: for flags, the configuration and instruments' logs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum quantity {
	QUANTITY_NONE,
	/* What a column of a log can hold. */
	QUANTITY_TIME,
	QUANTITY_POWER,
	QUANTITY_CURRENT,
	QUANTITY_VOLTAGE,
	QUANTITY_ENERGY,
	QUANTITY_CHARGE,
	/* These occur only in flags and in the configuration. */
	QUANTITY_RESISTANCE,
	QUANTITY_RATE,
	QUANTITY_SIZE,
	QUANTITY_PERCENT,
	QUANTITY_PPM,
};

/* A unit is `multiple` * 10^`exponent` base units (s, W, J, Hz, bytes). Zeroed means unknown. */
struct unit {
	enum quantity quantity;
	int exponent, multiple;
};

/* `digits` * 10^`exponent`. It is decimal, so that 1.5 W and 1500 mW give the same double. */
struct number {
	bool negative;
	uint64_t digits;
	int exponent;
	/* The unit that follows the digits, as in "1.5 mA". Zeroed if there is none. */
	struct unit unit;
};

/* How a file writes its numbers. Zeroed means that nothing is known yet. */
struct notation {
	char decimal_mark;
	/* The user chose the decimal mark, so the other mark can only separate thousands. */
	bool given;
};

enum number_status {
	NUMBER_OK,
	NUMBER_INVALID,
	/* As in "1,500", where the comma may be a decimal mark or separate thousands. */
	NUMBER_AMBIGUOUS,
	/* Its decimal mark differs from the notation's. */
	NUMBER_OTHER_MARK,
};

/* For hot paths, where isdigit() is too slow: it looks up the locale. */
static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Parses a value that a user typed. A bare number is in the base unit. Returns NAN if invalid. */
double amount_parse(const char *text, enum quantity quantity);
/* The same for a time, which may be negative. It is exact to the nanosecond. */
bool amount_parse_ns(const char *text, int64_t *ns);

/* Parses a unit of a quantity that a log can hold. Returns a zeroed unit if invalid. */
struct unit unit_parse(const char *text);
/* Parses a log's number. If it shows which mark is the decimal one, that goes into `notation`. */
enum number_status number_parse(const char *text, struct notation *notation, struct number *number);
/* Returns the number in base units. */
double number_value(const struct number *number, struct unit unit);
/* Converts a time, exact to the nanosecond. Returns false if it is too large. */
bool number_ns(const struct number *number, struct unit unit, int64_t *ns);
