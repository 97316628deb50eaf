// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/cell.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "hal/logs/date.h"

const char *quantity_phrase(enum quantity quantity)
{
	return (const char *[]){ "a number",  "a time",	   "a power", "a current",
				 "a voltage", "an energy", "a charge" }[quantity];
}

const char *quantity_name(enum quantity quantity)
{
	return strchr(quantity_phrase(quantity), ' ') + 1;
}

const char *quantity_units(enum quantity quantity)
{
	return (const char *[]){ "",	    "s, ms, us or ns", "W, mW or uW", "A, mA, uA or nA",
				 "V or mV", "J, uJ or Wh",     "As or mAh" }[quantity];
}

bool cell_is_missing(const char *text)
{
	/* Such as nvidia-smi's [Not Supported] and perf's <not counted>. */
	if (*text == '[' || *text == '<')
		return strncasecmp(text + 1, "not ", 4) == 0 || text_is_one_of(text, "[n/a]") ||
		       strcasestr(text, "error]") || strcasestr(text, "lost]");
	return !isdigit((unsigned char)*text) &&
	       (!*text || text_is_one_of(text, "nan -nan na n/a #n/a null none - -- ---"));
}

bool cell_is_overload(const char *text)
{
	return !isdigit((unsigned char)*text) &&
	       text_is_one_of(text, "ol -ol ovld overload inf +inf -inf infinity -infinity ∞ -∞");
}

__attribute__((noinline)) bool cell_is_value(const char *text)
{
	struct number number;
	size_t digits = strspn(text, "0123456789");

	if (cell_is_number(text, &number))
		return true;

	/* In UTC, so that no time zone is looked up. */
	if (strchr(text, ':') &&
	    date_parse(text, &(struct calendar){ .is_utc = true }, &(int64_t){ 0 }))
		return true;

	/* A date or a time has no more than one comma, before its fraction of a second. */
	const char *comma = strchr(text, ',');

	return digits && digits <= 4 && text[digits] && strchr("-/.:", text[digits]) &&
	       !text[strspn(text, "0123456789-/.,:+ TZAPMUCapm")] &&
	       (strchr(text, ':') || strlen(text) == strlen("2000-01-01")) &&
	       (!comma || (comma - text >= 3 && comma[-3] == ':' && !strpbrk(comma + 1, ".,")));
}

bool cell_is_reading(const char *text)
{
	return cell_is_value(text) || cell_is_overload(text) || (*text && cell_is_missing(text));
}

__attribute__((noinline)) bool cell_is_number(const char *text, struct number *number)
{
	return number_parse(text, &(struct notation){}, number) != NUMBER_INVALID;
}

bool cell_is_digits(const char *text)
{
	return !text[strspn(text, "0123456789")];
}

double cell_number_value(const struct number *number)
{
	return number_value(number,
			    number->unit.quantity ? number->unit : (struct unit){ .multiple = 1 });
}

/* fnmatch() would give a meaning to the brackets that headings have around their units. */
bool cell_matches(const char *text, const char *pattern)
{
	const char *after_star = NULL, *retry = NULL;

	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = text;
		} else if (tolower((unsigned char)*pattern) == tolower((unsigned char)*text)) {
			pattern++;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}
