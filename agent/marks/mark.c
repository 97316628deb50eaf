// SPDX-License-Identifier: Apache-2.0
#include "agent/marks/mark.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "hal/limits.h"

#define USAGE "write KIND ID TIME NAME, where KIND is begin, end or instant"
#define ITEMS_KEY "items="

static char *next_word(char **rest)
{
	if (!*rest)
		return "";
	*rest += strspn(*rest, " ");
	return strsep(rest, " ");
}

static bool parse_number(const char *word, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(word, &end, 10);
	return isdigit(*word) && !*end && !errno;
}

const char *mark_parse_items(const char *text, uint64_t *items)
{
	return parse_number(text, items) && *items <= INT64_MAX
		       ? NULL
		       : "a count of items is a whole number from 0 to 2^63 - 1";
}

const char *mark_check_name(const char *name)
{
	if (!name[strspn(name, " ")] || strpbrk(name, "\t\r\n"))
		return "a name or set is one line of text, not empty and with no tab";
	if (strlen(name) > MAX_NAME_BYTES)
		return "a name or set has at most 200 bytes";
	return text_is_utf8(name) ? NULL : "a name or set must be UTF-8";
}

const char *mark_parse(char *text, int64_t now, struct mark *mark)
{
	static const char *const kinds[] = { [MARK_BEGIN] = "begin",
					     [MARK_END] = "end",
					     [MARK_INSTANT] = "instant",
					     [MARK_LOST] = "lost" };
	char *rest = text_trim(text);
	const char *kind = next_word(&rest);
	uint64_t time_ns;

	*mark = (struct mark){};
	while (strcasecmp(kind, kinds[mark->kind]) != 0)
		if (++mark->kind == COUNT_OF(kinds))
			return USAGE;
	if (!parse_number(next_word(&rest), &mark->id) || !parse_number(next_word(&rest), &time_ns))
		return USAGE ", and ID and TIME are decimal numbers";
	/* Catches the usual mistake of sending wall-clock time, which is decades ahead. */
	if (time_ns > (uint64_t)(now + NS_PER_S))
		return "its time is in the future; give nanoseconds of CLOCK_BOOTTIME, or 0 for "
		       "now";
	mark->time_ns = (int64_t)time_ns ?: now;
	if (mark->kind == MARK_LOST)
		return NULL;
	if (mark->kind == MARK_END) {
		const char *word = next_word(&rest);

		/* Other text is ignored, since some senders repeat the region's name here. */
		mark->has_items = strncmp(word, ITEMS_KEY, strlen(ITEMS_KEY)) == 0;
		return mark->has_items ? mark_parse_items(word + strlen(ITEMS_KEY), &mark->items)
				       : NULL;
	}
	mark->name = rest ? text_trim(strsep(&rest, "\t")) : "";
	mark->set = rest ? text_trim(rest) : NULL;
	return mark_check_name(mark->name) ?: mark->set ? mark_check_name(mark->set) : NULL;
}
