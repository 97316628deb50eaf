// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/cell.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

/* Times of 2^62 ns or more have no place in a trace. */
#define MAX_NS 4.6e18
#define MAX_EXPONENT 9999
#define MAX_MARKS 8

bool cell_is_one_of(const char *text, const char *words)
{
	size_t length = strlen(text);

	for (const char *word = words; *word; word += strspn(word, " ")) {
		size_t word_length = strcspn(word, " ");

		if (word_length == length && strncasecmp(word, text, length) == 0)
			return true;
		word += word_length;
	}
	return false;
}

struct unit unit_parse(const char *text)
{
	static const struct {
		const char *text;
		int exponent;
	} prefixes[] = {
		{ "", 0 },   { "k", 3 },     { "kilo", 3 }, { "m", -3 },     { "milli", -3 },
		{ "u", -6 }, { "µ", -6 },    { "μ", -6 },   { "Μ", -6 },     { "micro", -6 },
		{ "n", -9 }, { "nano", -9 }, { "p", -12 },  { "pico", -12 },
	};
	static const char *const bases[] = {
		[QUANTITY_TIME] = "s sec secs second seconds",
		[QUANTITY_POWER] = "W watt watts",
		[QUANTITY_CURRENT] = "A Adc amp amps ampere amperes",
		[QUANTITY_VOLTAGE] = "V Vdc volt volts",
	};

	if (cell_is_one_of(text, "min mins minute minutes"))
		return (struct unit){ QUANTITY_TIME, 0, 60 };
	if (cell_is_one_of(text, "h hr hrs hour hours"))
		return (struct unit){ QUANTITY_TIME, 0, 3600 };
	/* Megawatts, or milliwatts in a header of capitals. And Pa is a pressure. */
	if (text_equal(text, "MW") || text_equal(text, "Pa") || text_equal(text, "kPa"))
		return (struct unit){};
	FOR_EACH(prefix, prefixes, COUNT_OF(prefixes)) {
		size_t length = strlen(prefix->text);

		if (strncasecmp(text, prefix->text, length) != 0)
			continue;
		for (enum quantity quantity = QUANTITY_TIME; quantity < COUNT_OF(bases); quantity++)
			if (cell_is_one_of(text + length, bases[quantity]))
				return (struct unit){ quantity, prefix->exponent, 1 };
	}
	return (struct unit){};
}

const char *quantity_name(enum quantity quantity)
{
	return (const char *[]){ "nothing", "time", "power", "current", "voltage" }[quantity];
}

const char *quantity_units(enum quantity quantity)
{
	return (const char *[]){ "", "s, ms, us or ns", "W, mW or uW", "A, mA, uA or nA",
				 "V or mV" }[quantity];
}

/* The digits of a number, and the marks between them. */
struct mantissa {
	size_t digit_count, mark_count;
	bool starts_with_zero;
	struct {
		char mark;
		/* How many digits come before it. */
		size_t place;
	} marks[MAX_MARKS];
};

/* Gives the size of the mark there, or 0. All that can only part thousands count as a space. */
static size_t mark_at(const char *text, char *mark)
{
	static const char *const spaces[] = { " ", "'", "\u00a0", "\u202f", "\u2019" };

	*mark = *text;
	if (*text == '.' || *text == ',')
		return 1;
	*mark = ' ';
	FOR_EACH(space, spaces, COUNT_OF(spaces))
		if (text_after(text, *space) && isdigit((unsigned char)text[strlen(*space)]))
			return strlen(*space);
	return 0;
}

static const char *scan_mantissa(const char *at, struct mantissa *mantissa, struct number *number)
{
	mantissa->starts_with_zero = *at == '0';
	for (size_t size = 1; *at && size; at += size) {
		char mark;

		size = 1;
		if (isdigit((unsigned char)*at)) {
			if (number->digits < UINT64_MAX / 10)
				number->digits = number->digits * 10 + (uint64_t)(*at - '0');
			else
				number->exponent++;
			mantissa->digit_count++;
		} else if ((size = mantissa->mark_count < MAX_MARKS ? mark_at(at, &mark) : 0)) {
			mantissa->marks[mantissa->mark_count].mark = mark;
			mantissa->marks[mantissa->mark_count++].place = mantissa->digit_count;
		}
	}
	return at;
}

/* Whether the first `count` marks part thousands in the digits up to `end`. */
static bool parts_thousands(const struct mantissa *mantissa, size_t count, size_t end)
{
	for (size_t i = 0; i < count; i++)
		if (mantissa->marks[i].mark != mantissa->marks[0].mark ||
		    mantissa->marks[i].place + 3 * (count - i) != end)
			return false;
	return !count || (!mantissa->starts_with_zero && mantissa->marks[0].place >= 1 &&
			  mantissa->marks[0].place <= 3);
}

static enum number_problem place_point(const struct mantissa *mantissa, bool has_exponent,
				       struct notation *notation, struct number *number)
{
	size_t count = mantissa->mark_count;

	if (!count)
		return NUMBER_FINE;

	char last = mantissa->marks[count - 1].mark;
	size_t place = mantissa->marks[count - 1].place;
	bool may_be_whole =
		!has_exponent && parts_thousands(mantissa, count, mantissa->digit_count);
	bool may_be_fraction = last != ' ' && parts_thousands(mantissa, count - 1, place) &&
			       (count == 1 || mantissa->marks[0].mark != last);

	if (may_be_whole && may_be_fraction && last != notation->mark)
		return notation->given ? NUMBER_FINE : NUMBER_AMBIGUOUS;
	if (!may_be_fraction)
		return may_be_whole && last != notation->mark ? NUMBER_FINE : NUMBER_NONE;
	if (notation->mark && last != notation->mark)
		return NUMBER_OTHER_MARK;
	notation->mark = last;
	number->exponent -= (int)(mantissa->digit_count - place);
	return NUMBER_FINE;
}

enum number_problem number_parse(const char *text, struct notation *notation, struct number *number)
{
	const char *after_minus = text_after(text, "-") ?: text_after(text, "\u2212");
	struct mantissa mantissa = {};

	*number = (struct number){ .negative = after_minus };

	const char *at = scan_mantissa(after_minus ?: text + (*text == '+'), &mantissa, number);
	bool has_exponent = (*at == 'e' || *at == 'E') &&
			    isdigit((unsigned char)at[1 + (at[1] == '-' || at[1] == '+')]);

	if (has_exponent) {
		char *end;
		long exponent = strtol(at + 1, &end, 10);

		if (exponent < -MAX_EXPONENT || exponent > MAX_EXPONENT)
			return NUMBER_NONE;
		number->exponent += (int)exponent;
		at = end;
	}
	at = text_after(at, "\u00a0") ?: at + strspn(at, " ");
	if (*at)
		number->unit = unit_parse(at);
	if (!mantissa.digit_count || (*at && !number->unit.quantity))
		return NUMBER_NONE;
	return place_point(&mantissa, has_exponent, notation, number);
}

double number_value(const struct number *number, struct unit unit)
{
	uint64_t digits = number->digits;
	int exponent = number->exponent + unit.exponent;

	if (!digits)
		return 0;
	for (; digits % 10 == 0; digits /= 10)
		exponent++;

	double size = exponent < 0 ? (double)digits / pow(10, -exponent)
				   : (double)digits * pow(10, exponent);

	return (number->negative ? -size : size) * unit.multiple;
}

bool number_ns(const struct number *number, struct unit unit, int64_t *ns)
{
	double rough_ns = number_value(number, unit) * 1e9;
	uint64_t size = number->digits;
	int exponent = number->exponent + unit.exponent + 9;

	if (!(fabs(rough_ns) < MAX_NS))
		return false;
	if (unit.multiple != 1 || fabs(rough_ns) < 1e14) {
		*ns = llround(rough_ns);
		return true;
	}
	/* A double cannot hold the nanoseconds of a Unix time. */
	for (; exponent > 0; exponent--)
		size *= 10;
	for (; exponent < 0; exponent++)
		size = size / 10 + (exponent == -1 && size % 10 >= 5);
	*ns = number->negative ? -(int64_t)size : (int64_t)size;
	return true;
}

bool cell_is_missing(const char *text)
{
	return !isdigit((unsigned char)*text) &&
	       (!*text || cell_is_one_of(text, "nan -nan na n/a #n/a null none - -- ---"));
}

bool cell_is_overload(const char *text)
{
	return !isdigit((unsigned char)*text) &&
	       cell_is_one_of(text, "ol -ol ovld overload inf +inf -inf infinity -infinity ∞ -∞");
}

bool cell_is_value(const char *text)
{
	struct number number;
	size_t digits = strspn(text, "0123456789");

	if (number_parse(text, &(struct notation){}, &number) != NUMBER_NONE)
		return true;

	/* A date or a time has no more than one comma, before its fraction of a second. */
	const char *comma = strchr(text, ',');

	return digits && digits <= 4 && text[digits] && strchr("-/.:", text[digits]) &&
	       !text[strspn(text, "0123456789-/.,:+ TZAPMUCapm")] &&
	       (strchr(text, ':') || strlen(text) == strlen("2000-01-01")) &&
	       (!comma || (comma - text >= 3 && comma[-3] == ':' && !strpbrk(comma + 1, ".,")));
}
