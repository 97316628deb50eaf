// SPDX-License-Identifier: Apache-2.0
#include "hal/logs/cell.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

const char *quantity_name(enum quantity quantity)
{
	return (const char *[]){ "nothing", "time", "power", "current", "voltage" }[quantity];
}

const char *quantity_units(enum quantity quantity)
{
	return (const char *[]){ "", "s, ms, us or ns", "W, mW or uW", "A, mA, uA or nA",
				 "V or mV" }[quantity];
}

bool cell_is_missing(const char *text)
{
	return !isdigit((unsigned char)*text) &&
	       (!*text || text_is_one_of(text, "nan -nan na n/a #n/a null none - -- ---"));
}

bool cell_is_overload(const char *text)
{
	return !isdigit((unsigned char)*text) &&
	       text_is_one_of(text, "ol -ol ovld overload inf +inf -inf infinity -infinity ∞ -∞");
}

bool cell_is_value(const char *text)
{
	struct number number;
	size_t digits = strspn(text, "0123456789");

	if (number_parse(text, &(struct notation){}, &number) != NUMBER_INVALID)
		return true;

	/* A date or a time has no more than one comma, before its fraction of a second. */
	const char *comma = strchr(text, ',');

	return digits && digits <= 4 && text[digits] && strchr("-/.:", text[digits]) &&
	       !text[strspn(text, "0123456789-/.,:+ TZAPMUCapm")] &&
	       (strchr(text, ':') || strlen(text) == strlen("2000-01-01")) &&
	       (!comma || (comma - text >= 3 && comma[-3] == ':' && !strpbrk(comma + 1, ".,")));
}
