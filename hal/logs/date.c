// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/date.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "hal/units.h"

#define LAST_YEAR 2110

/* Each scan_ function advances `at` past the text that it consumed. */
static bool scan_number(const char **at, size_t least_digits, size_t most_digits, int *number)
{
	size_t digits = 0;

	for (*number = 0; digits < most_digits && is_digit(**at); digits++)
		*number = *number * 10 + *(*at)++ - '0';
	return digits >= least_digits;
}

/* The word's letters must be capitals. They match either case. */
static inline bool scan_word(const char **at, const char *word)
{
	const char *text = *at;

	for (; *word; word++, text++)
		if (*text != *word && (*word < 'A' || *text != *word - 'A' + 'a'))
			return false;
	*at = text;
	return true;
}

static const char *skip_digits(const char *text)
{
	while (is_digit(*text))
		text++;
	return text;
}

static enum date_kind scan_numeric_date(const char **at, struct calendar *calendar, struct tm *date)
{
	int first, second, third;

	if (!scan_number(at, 1, 4, &first) || (**at != '-' && **at != '/' && **at != '.'))
		return DATE_NONE;

	char separator[] = { *(*at)++, '\0' };

	if (!scan_number(at, 1, 2, &second) || !scan_word(at, separator) ||
	    !scan_number(at, 1, 4, &third))
		return DATE_NONE;
	if (first > 31) {
		*date = (struct tm){ .tm_year = first, .tm_mon = second, .tm_mday = third };
	} else {
		if (!calendar->order && (first > 12 || *separator == '.'))
			calendar->order = DATES_DAY_FIRST;
		else if (!calendar->order && second > 12)
			calendar->order = DATES_MONTH_FIRST;
		if (!calendar->order && first != second)
			return DATE_AMBIGUOUS;

		bool day_first = calendar->order == DATES_DAY_FIRST;

		*date = (struct tm){ .tm_year = third < 70 ? third + 2000 : third,
				     .tm_mon = day_first ? second : first,
				     .tm_mday = day_first ? first : second };
	}
	date->tm_year -= 1900;
	date->tm_mon--;
	return DATE_WALL;
}

static enum date_kind scan_date(const char **at, struct calendar *calendar, struct tm *date)
{
	static const char *const patterns[] = { "%d-%b-%Y", "%d %b %Y", "%b %d %Y", "%b %d, %Y",
						"%Y%m%d" };
	const char *start = *at;
	enum date_kind kind = scan_numeric_date(at, calendar, date);

	FOR_EACH(pattern, patterns, COUNT_OF(patterns))
		if (!kind && (*at = strptime(start, *pattern, date)))
			kind = DATE_WALL;
	if (kind != DATE_WALL)
		return kind;
	if (date->tm_year < 70 || date->tm_year > LAST_YEAR - 1900)
		return DATE_NONE;

	int number = (date->tm_year * 100 + date->tm_mon) * 10000 + date->tm_mday;

	if (number != calendar->day_number) {
		struct tm checked = { .tm_year = date->tm_year,
				      .tm_mon = date->tm_mon,
				      .tm_mday = date->tm_mday };
		int64_t day_s = timegm(&checked);

		/* timegm() moves a day that does not exist into another month. */
		if (checked.tm_mon != date->tm_mon || checked.tm_year != date->tm_year)
			return DATE_NONE;
		calendar->day_number = number;
		calendar->day_s = day_s;
	}
	return DATE_WALL;
}

/* Adds the fraction of a second. Intel's Power Gadget puts a colon before its milliseconds. */
static void scan_fraction(const char **at, int64_t *ns, int64_t *resolution_ns)
{
	bool has_milliseconds = **at == ':' && skip_digits(*at + 1) - *at == 4;
	int digit;

	if (!scan_word(at, ".") && !scan_word(at, ",") && !(has_milliseconds && scan_word(at, ":")))
		return;
	for (int64_t place_ns = NS_PER_S / 10; scan_number(at, 1, 1, &digit); place_ns /= 10) {
		*ns += digit * place_ns;
		*resolution_ns = place_ns ?: 1;
	}
}

/* Accepts minutes and seconds only with a fraction, as in 12:30.5, since 12:30 is ambiguous. */
static bool parse_time_of_hour(const char *text, int64_t *ns, int64_t *resolution_ns)
{
	int minutes, seconds;

	if (!scan_number(&text, 1, 5, &minutes) || !scan_word(&text, ":") ||
	    !scan_number(&text, 2, 2, &seconds) || seconds >= 60 || *text == ':')
		return false;
	*ns = (minutes * 60 + seconds) * NS_PER_S;
	*resolution_ns = NS_PER_S;
	scan_fraction(&text, ns, resolution_ns);
	return !*text && *resolution_ns < NS_PER_S;
}

/* With no date, 12:30 could be hours or minutes, so the seconds must be there. */
static bool scan_time(const char **at, bool has_date, struct tm *time, int64_t *within_minute_ns,
		      int64_t *resolution_ns)
{
	int seconds = 0;

	if (!scan_number(at, 1, has_date ? 2 : 5, &time->tm_hour) || !scan_word(at, ":") ||
	    !scan_number(at, 1, 2, &time->tm_min))
		return false;

	bool has_seconds = scan_word(at, ":");

	if (has_seconds ? !scan_number(at, 1, 2, &seconds) : !has_date)
		return false;
	*within_minute_ns = seconds * NS_PER_S;
	*resolution_ns = has_seconds ? NS_PER_S : 60 * NS_PER_S;
	if (has_seconds)
		scan_fraction(at, within_minute_ns, resolution_ns);
	scan_word(at, " ");

	bool afternoon = scan_word(at, "PM");

	if (afternoon || scan_word(at, "AM")) {
		if (time->tm_hour > 12)
			return false;
		time->tm_hour = time->tm_hour % 12 + 12 * afternoon;
		scan_word(at, " ");
	}
	return time->tm_min < 60 && seconds <= 60 && (!has_date || time->tm_hour < 24);
}

static bool scan_zone(const char **at, int64_t *east_s)
{
	bool named = scan_word(at, "Z") || scan_word(at, "UTC"), west = **at == '-';
	const char *rest = *at + 1;
	int hours, minutes;

	*east_s = 0;
	if ((!west && **at != '+') || !scan_number(&rest, 2, 2, &hours))
		return named;
	scan_word(&rest, ":");
	scan_number(&rest, 0, 2, &minutes);
	*east_s = (west ? -60 : 60) * (hours * 60 + minutes);
	*at = rest;
	return true;
}

enum date_kind date_parse(const char *text, struct calendar *calendar, int64_t *ns)
{
	struct tm minute = {};
	bool has_date = *skip_digits(text) != ':';
	enum date_kind kind = has_date ? scan_date(&text, calendar, &minute) : DATE_TIME_OF_DAY;
	int64_t within_minute_ns, east_s;

	if (kind == DATE_NONE || kind == DATE_AMBIGUOUS)
		return kind;
	if (parse_time_of_hour(text, ns, &calendar->resolution_ns))
		return has_date ? DATE_NONE : DATE_TIME_OF_HOUR;
	while (has_date && (*text == 'T' || *text == ' ' || *text == '_' || *text == ','))
		text++;
	if (!scan_time(&text, has_date, &minute, &within_minute_ns, &calendar->resolution_ns))
		return DATE_NONE;

	bool has_zone = has_date && scan_zone(&text, &east_s);
	int64_t minute_s =
		(has_date ? calendar->day_s : 0) + (minute.tm_hour * 60 + minute.tm_min) * 60;

	/* The Arduino serial monitor puts an arrow after its times. */
	if (*text && strcmp(text, "->") != 0)
		return DATE_NONE;
	if (has_zone) {
		minute_s -= east_s;
	} else if (has_date && !calendar->is_utc) {
		/* Cache the result, since mktime() checks the time zone file on every call. */
		if (!calendar->assumed_zone || calendar->minute_s != minute_s) {
			minute.tm_isdst = -1;
			calendar->local_minute_s = mktime(&minute);
		}
		calendar->assumed_zone = true;
		calendar->minute_s = minute_s;
		minute_s = calendar->local_minute_s;
	}
	*ns = minute_s * NS_PER_S + within_minute_ns;
	return kind;
}
