// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/export/decimal.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

#define BILLION 1000000000

struct digit_group {
	char digits[3];
	uint8_t trailing_zeros;
};

#define GROUP(a, b, c)                                                               \
	{                                                                            \
		{ '0' + (a), '0' + (b), '0' + (c) }, (c) ? 0 : (b) ? 1 : (a) ? 2 : 3 \
	}
#define TEN_GROUPS(a, b)                                                                \
	GROUP(a, b, 0), GROUP(a, b, 1), GROUP(a, b, 2), GROUP(a, b, 3), GROUP(a, b, 4), \
		GROUP(a, b, 5), GROUP(a, b, 6), GROUP(a, b, 7), GROUP(a, b, 8), GROUP(a, b, 9)
#define HUNDRED_GROUPS(a)                                                                         \
	TEN_GROUPS(a, 0), TEN_GROUPS(a, 1), TEN_GROUPS(a, 2), TEN_GROUPS(a, 3), TEN_GROUPS(a, 4), \
		TEN_GROUPS(a, 5), TEN_GROUPS(a, 6), TEN_GROUPS(a, 7), TEN_GROUPS(a, 8),           \
		TEN_GROUPS(a, 9)

/* The groups from 000 to 999, and one more, since a copy may reach into the next. */
static const struct digit_group groups[1001] = {
	HUNDRED_GROUPS(0), HUNDRED_GROUPS(1), HUNDRED_GROUPS(2), HUNDRED_GROUPS(3),
	HUNDRED_GROUPS(4), HUNDRED_GROUPS(5), HUNDRED_GROUPS(6), HUNDRED_GROUPS(7),
	HUNDRED_GROUPS(8), HUNDRED_GROUPS(9),
};

/* A double holds each of these exactly. */
static const double powers_of_ten[] = { 1e0,  1e1,  1e2,  1e3,	1e4,  1e5,  1e6,  1e7,
					1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
					1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22 };

/* Copies four bytes, which is quicker than three. */
static inline char *write_group(char *at, uint32_t value, int skipped)
{
	memcpy(at, (const char *)groups + value * sizeof(*groups) + skipped, sizeof(*groups));
	return at + 3 - skipped;
}

static inline char *write_first_group(char *at, uint32_t value)
{
	return write_group(at, value, (value < 100) + (value < 10));
}

char *decimal_write_six(char *at, uint32_t value)
{
	return write_group(write_group(at, value / 1000, 0), value % 1000, 0);
}

char *decimal_write_nine(char *at, uint32_t value)
{
	return decimal_write_six(write_group(at, value / 1000000, 0), value % 1000000);
}

// NOLINTNEXTLINE(misc-no-recursion): at most three deep
static char *write_large(char *at, uint64_t value)
{
	uint32_t low = (uint32_t)value;

	if (value >= BILLION)
		return decimal_write_nine(decimal_write(at, value / BILLION),
					  (uint32_t)(value % BILLION));
	if (value >= 1000000)
		return decimal_write_six(write_first_group(at, low / 1000000), low % 1000000);
	return write_group(write_first_group(at, low / 1000), low % 1000, 0);
}

// NOLINTNEXTLINE(misc-no-recursion)
char *decimal_write(char *at, uint64_t value)
{
	return value < 1000 ? write_first_group(at, (uint32_t)value) : write_large(at, value);
}

/* Returns the decimal exponent of a positive value, or one less. 1233 / 4096 is about log10(2). */
static int estimate_exponent(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return ((int)(bits >> 52) - 1023) * 1233 >> 12;
}

/*
 * Returns the value's first digits, rounded, and sets its exponent. Scaling errs by less than 1e-7,
 * so only a near tie could round the wrong way. That returns 0, as does a value beyond the table.
 */
static uint32_t round_to_digits(double value, int digits, int *exponent)
{
	int shift = digits - 1 - estimate_exponent(value);

	if (shift < 1 || shift >= (int)COUNT_OF(powers_of_ten))
		return 0;
	shift -= value * powers_of_ten[shift] >= powers_of_ten[digits];
	*exponent = digits - 1 - shift;

	double scaled = value * powers_of_ten[shift];
	uint32_t rounded = (uint32_t)(scaled + 0.5);

	return fabs(scaled - rounded) < 0.499999 && rounded < powers_of_ten[digits] ? rounded : 0;
}

static int count_trailing_zeros(uint32_t nine_digits)
{
	int high = groups[nine_digits / 1000000].trailing_zeros;
	int middle = groups[nine_digits % 1000000 / 1000].trailing_zeros;
	int low = groups[nine_digits % 1000000 % 1000].trailing_zeros;

	return low + (low == 3) * (middle + (middle == 3) * high);
}

char *decimal_write_real(char *at, double value, int digits)
{
	int exponent = 0;
	uint32_t nine =
		round_to_digits(value, digits, &exponent) * (uint32_t)powers_of_ten[9 - digits];

	if (!nine && (value || signbit(value)))
		return at + snprintf(at, DECIMAL_MAX_BYTES, "%.*g", digits, value);
	if (!nine)
		return decimal_write(at, 0);

	bool is_scientific = exponent < -4;
	int before_point = is_scientific ? 1 : exponent + 1, zeros = count_trailing_zeros(nine);

	if (before_point <= 0) {
		memcpy(at, "0.00000", sizeof("0.00000"));
		return decimal_write_nine(at + 2 - before_point, nine) - zeros;
	}

	char *end = decimal_write_nine(at + 1, nine) - zeros;

	for (int i = 0; i < before_point; i++, at++)
		at[0] = at[1];
	*at = '.';
	if (end > at + 1)
		at = end;
	if (!is_scientific)
		return at;
	*at++ = 'e';
	*at++ = '-';
	return write_group(at, (uint32_t)-exponent, 1);
}
