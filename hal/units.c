// SPDX-License-Identifier: Apache-2.0
#include "hal/units.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

/* The longest time in nanoseconds. It is under 2^62, so that two times can be added without
 * overflow. */
#define MAX_NS 4.6e18
#define MAX_EXPONENT 9999
#define MAX_MARKS 8
/* This many digits fit 64 bits. */
#define MAX_PLAIN_LENGTH 19

static const struct {
	const char *text;
	int exponent;
} prefixes[] = {
	{ "", 0 },   { "k", 3 },     { "kilo", 3 }, { "m", -3 },     { "milli", -3 },
	{ "u", -6 }, { "µ", -6 },    { "μ", -6 },   { "Μ", -6 },     { "micro", -6 },
	{ "n", -9 }, { "nano", -9 }, { "p", -12 },  { "pico", -12 },
};

/* The units that may follow one of those prefixes. Unicode has two signs for the ohm. */
static const struct {
	const char *words;
	enum quantity quantity;
	int multiple;
	/* A spelling that counts only in this letter case, or "NAS" would be nA s. */
	const char *exact;
} base_units[] = {
	{ "s sec secs second seconds", QUANTITY_TIME, 1 },
	{ "W watt watts", QUANTITY_POWER, 1 },
	{ "A Adc amp amps ampere amperes", QUANTITY_CURRENT, 1 },
	{ "V Vdc volt volts", QUANTITY_VOLTAGE, 1 },
	{ "J joule joules", QUANTITY_ENERGY, 1, "Ws" },
	{ "Wh Whr watthours watt-hours", QUANTITY_ENERGY, 3600 },
	{ "coulomb coulombs", QUANTITY_CHARGE, 1, "As" },
	{ "Ah Ahr", QUANTITY_CHARGE, 3600 },
	{ "Ohm Ohms R \u03a9 \u2126", QUANTITY_RESISTANCE, 1 },
};

static const struct {
	const char *words;
	struct unit unit;
} other_units[] = {
	{ "m min mins minute minutes", { QUANTITY_TIME, 0, 60 } },
	{ "h hr hrs hour hours", { QUANTITY_TIME, 0, 3600 } },
	{ "Hz", { QUANTITY_RATE, 0, 1 } },
	{ "k kHz", { QUANTITY_RATE, 3, 1 } },
	{ "M MHz", { QUANTITY_RATE, 6, 1 } },
	{ "K KB KiB", { QUANTITY_SIZE, 0, 1 << 10 } },
	{ "M MB MiB", { QUANTITY_SIZE, 0, 1 << 20 } },
	{ "G GB GiB", { QUANTITY_SIZE, 0, 1 << 30 } },
	{ "%", { QUANTITY_PERCENT, 0, 1 } },
	{ "ppm", { QUANTITY_PPM, 0, 1 } },
};

static struct unit parse_unit_of_quantity(const char *text, enum quantity quantity)
{
	/* Letter case is ignored below, which would turn millihertz into megahertz. */
	if (quantity == QUANTITY_RATE && *text == 'm')
		return (struct unit){};
	FOR_EACH(other, other_units, COUNT_OF(other_units))
		if (other->unit.quantity == quantity && text_is_one_of(text, other->words))
			return other->unit;
	FOR_EACH(base, base_units, COUNT_OF(base_units)) {
		FOR_EACH(prefix, prefixes, base->quantity == quantity ? COUNT_OF(prefixes) : 0) {
			size_t length = strlen(prefix->text);

			if ((!length ||
			     tolower((unsigned char)*text) == (unsigned char)*prefix->text) &&
			    strncasecmp(text, prefix->text, length) == 0 &&
			    (text_is_one_of(text + length, base->words) ||
			     text_equal(text + length, base->exact)))
				return (struct unit){ quantity, prefix->exponent, base->multiple };
		}
	}
	return (struct unit){};
}

__attribute__((noinline)) struct unit unit_parse(const char *text)
{
	struct unit unit = {};

	if (!*text || isdigit((unsigned char)*text))
		return unit;
	/* In a log, m may be metres, Pa is a pressure, and MW may be megawatts or milliwatts. */
	if (text_is_one_of(text, "m") || text_equal(text, "Pa") || text_equal(text, "MW") ||
	    text_equal(text, "MJ") || (*text == 'M' && text_is_one_of(text, "MWh")))
		return unit;
	for (enum quantity each = QUANTITY_TIME; each <= QUANTITY_CHARGE && !unit.quantity; each++)
		unit = parse_unit_of_quantity(text, each);
	return unit;
}

/* The digits of a number, and the points, commas and spaces ("marks") between them. */
struct mantissa {
	size_t digit_count, mark_count;
	bool starts_with_zero;
	struct {
		char mark;
		/* How many digits come before it. */
		size_t position;
	} marks[MAX_MARKS];
};

/* Returns the mark's size in bytes, or 0. A mark that can only separate thousands becomes ' '. */
static size_t read_digit_separator(const char *text, char *mark)
{
	static const char *const spaces[] = { " ", "'", "\u00a0", "\u202f", "\u2019" };

	*mark = *text;
	if (*text == '.' || *text == ',')
		return 1;
	*mark = ' ';
	if (*text >= 'A' && *text <= 'z')
		return 0;
	FOR_EACH(space, spaces, COUNT_OF(spaces))
		if (text_after_prefix(text, *space) && isdigit((unsigned char)text[strlen(*space)]))
			return strlen(*space);
	return 0;
}

static const char *scan_mantissa(const char *at, struct mantissa *mantissa, struct number *number)
{
	uint64_t digits = 0;
	size_t digit_count = 0, mark_count = 0;

	mantissa->starts_with_zero = *at == '0';
	for (;;) {
		const char *from = at;

		for (; is_digit(*at) && digits < UINT64_MAX / 10; at++)
			digits = digits * 10 + (uint64_t)(*at - '0');
		for (; is_digit(*at); at++)
			number->exponent++;
		digit_count += (size_t)(at - from);

		size_t size = *at && mark_count < MAX_MARKS
				      ? read_digit_separator(at, &mantissa->marks[mark_count].mark)
				      : 0;

		if (!size)
			break;
		mantissa->marks[mark_count++].position = digit_count;
		at += size;
	}
	number->digits = digits;
	mantissa->digit_count = digit_count;
	mantissa->mark_count = mark_count;
	return at;
}

/* Returns the end of an exponent such as e-3, `at` if there is none, or NULL if it is too large. */
static const char *scan_exponent(const char *at, struct number *number)
{
	if (*at != 'e' && *at != 'E')
		return at;

	const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
	int size = 0;

	if (!is_digit(*digit))
		return at;
	for (; is_digit(*digit); digit++)
		if ((size = size * 10 + *digit - '0') > MAX_EXPONENT)
			return NULL;
	number->exponent += at[1] == '-' ? -size : size;
	return digit;
}

/* Whether the first `count` marks divide the first `end` digits into thousands. */
static bool separates_thousands(const struct mantissa *mantissa, size_t count, size_t end)
{
	for (size_t i = 0; i < count; i++)
		if (mantissa->marks[i].mark != mantissa->marks[0].mark ||
		    mantissa->marks[i].position + 3 * (count - i) != end)
			return false;
	return !count || (!mantissa->starts_with_zero && mantissa->marks[0].position >= 1 &&
			  mantissa->marks[0].position <= 3);
}

static enum number_status find_decimal_mark(const struct mantissa *mantissa, bool has_exponent,
					    struct notation *notation, struct number *number)
{
	size_t count = mantissa->mark_count;

	if (!count)
		return NUMBER_OK;

	char last = mantissa->marks[count - 1].mark;
	size_t position = mantissa->marks[count - 1].position;
	bool may_be_whole =
		!has_exponent && separates_thousands(mantissa, count, mantissa->digit_count);
	bool may_be_fraction = last != ' ' && separates_thousands(mantissa, count - 1, position) &&
			       (count == 1 || mantissa->marks[0].mark != last);

	if (may_be_whole && may_be_fraction && last != notation->decimal_mark)
		return notation->given ? NUMBER_OK : NUMBER_AMBIGUOUS;
	if (!may_be_fraction)
		return may_be_whole && last != notation->decimal_mark ? NUMBER_OK : NUMBER_INVALID;
	if (notation->decimal_mark && last != notation->decimal_mark)
		return NUMBER_OTHER_MARK;
	notation->decimal_mark = last;
	number->exponent -= (int)(mantissa->digit_count - position);
	return NUMBER_OK;
}

/* With QUANTITY_NONE, it accepts the units of unit_parse(). */
__attribute__((noinline)) static enum number_status
parse_number_with_unit(const char *text, enum quantity quantity, struct notation *notation,
		       struct number *number)
{
	const char *after_minus = text_after_prefix(text, "-") ?: text_after_prefix(text, "\u2212");
	struct mantissa mantissa;

	*number = (struct number){ .negative = after_minus };

	const char *end = scan_mantissa(after_minus ?: text + (*text == '+'), &mantissa, number);
	const char *at = scan_exponent(end, number);
	bool has_exponent = at != end;

	if (!at)
		return NUMBER_INVALID;
	if (*at)
		at = text_after_prefix(at, "\u00a0") ?: at + strspn(at, " \t");
	if (*at)
		number->unit = quantity ? parse_unit_of_quantity(at, quantity) : unit_parse(at);
	if (!mantissa.digit_count || (*at && !number->unit.quantity))
		return NUMBER_INVALID;
	return find_decimal_mark(&mantissa, has_exponent, notation, number);
}

static const char *add_digits(const char *at, uint64_t *digits)
{
	for (uint64_t digit; (digit = (uint64_t)(unsigned char)*at - '0') < 10; at++)
		*digits = *digits * 10 + digit;
	return at;
}

/* Nearly all of a log's numbers are like -1.5 or 1.5e-3, with the decimal mark already known. */
static bool parse_plain_number(const char *text, char decimal_mark, struct number *number)
{
	const char *start = text + (!is_digit(*text) && (*text == '-' || *text == '+'));
	uint64_t digits = 0;
	const char *mark = add_digits(start, &digits);
	const char *end = *mark == decimal_mark && *mark ? add_digits(mark + 1, &digits) : mark;

	*number = (struct number){ *text == '-', digits, end == mark ? 0 : (int)(mark + 1 - end) };
	if (mark == start || end - start > MAX_PLAIN_LENGTH)
		return false;
	return !*end || ((end = scan_exponent(end, number)) && !*end);
}

enum number_status number_parse(const char *text, struct notation *notation, struct number *number)
{
	return parse_plain_number(text, notation->decimal_mark, number)
		       ? NUMBER_OK
		       : parse_number_with_unit(text, QUANTITY_NONE, notation, number);
}

/* These are exact as doubles too. pow() would take a tenth of an import's time. */
/* NOLINTBEGIN(bugprone-narrowing-conversions) */
static const int64_t powers_of_ten[] = { 1e0,  1e1,  1e2,  1e3,	 1e4,  1e5,  1e6,  1e7,	 1e8, 1e9,
					 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18 };
/* NOLINTEND(bugprone-narrowing-conversions) */

static bool has_exact_power(int exponent)
{
	return (size_t)exponent < COUNT_OF(powers_of_ten);
}

static double power_of_ten(int exponent)
{
	return has_exact_power(exponent) ? (double)powers_of_ten[exponent] : pow(10, exponent);
}

double number_value(const struct number *number, struct unit unit)
{
	uint64_t digits = number->digits;
	int exponent = number->exponent + unit.exponent;

	if (!digits)
		return 0;
	/* Trailing zeros must not change the result, as they can if an operand is rounded. */
	if (digits >> DBL_MANT_DIG || !has_exact_power(-exponent))
		for (; digits % 10 == 0; digits /= 10)
			exponent++;

	double size = exponent < 0 ? (double)digits / power_of_ten(-exponent)
				   : (double)digits * power_of_ten(exponent);

	return (number->negative ? -size : size) * unit.multiple;
}

bool number_ns(const struct number *number, struct unit unit, int64_t *ns)
{
	uint64_t size = number->digits;
	int exponent = number->exponent + unit.exponent + 9;

	if (unit.multiple == 1 && has_exact_power(exponent)) {
		if (__builtin_mul_overflow(size, powers_of_ten[exponent], &size) ||
		    size >= (uint64_t)MAX_NS)
			return false;
	} else {
		double rough_ns = fabs(number_value(number, unit) * 1e9);

		if (!(rough_ns < MAX_NS))
			return false;
		/* A double cannot hold the nanoseconds of a Unix time. */
		if (unit.multiple != 1 || rough_ns < 1e14)
			size = (uint64_t)llround(rough_ns);
		else
			for (; exponent < 0; exponent++)
				size = size / 10 + (exponent == -1 && size % 10 >= 5);
	}
	*ns = number->negative ? -(int64_t)size : (int64_t)size;
	return true;
}

static bool parse_user_amount(const char *text, enum quantity quantity, struct number *number)
{
	AUTO_FREE char *trimmed = text_trim(xstrdup(text));

	if (parse_number_with_unit(trimmed, quantity, &(struct notation){ '.' }, number) !=
	    NUMBER_OK)
		return false;
	if (!number->unit.quantity)
		number->unit = (struct unit){ quantity, 0, 1 };
	return number->unit.quantity == quantity;
}

double amount_parse(const char *text, enum quantity quantity)
{
	struct number number;

	return parse_user_amount(text, quantity, &number) ? number_value(&number, number.unit)
							  : NAN;
}

bool amount_parse_ns(const char *text, int64_t *ns)
{
	struct number number;

	return parse_user_amount(text, QUANTITY_TIME, &number) &&
	       number_ns(&number, number.unit, ns);
}
