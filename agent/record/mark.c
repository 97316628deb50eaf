// SPDX-License-Identifier: Apache-2.0
#include "agent/record/mark.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "hal/limits.h"

#define USAGE "write KIND ID TIME NAME, where KIND is begin, end or instant"

static char *next_word(char **rest)
{
	if (!*rest)
		return "";
	*rest += strspn(*rest, " ");
	return strsep(rest, " ");
}

static bool next_number(char **rest, uint64_t *number)
{
	char *word = next_word(rest), *end;

	errno = 0;
	*number = strtoull(word, &end, 10);
	return isdigit(*word) && !*end && !errno;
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
	if (!next_number(&rest, &mark->id) || !next_number(&rest, &time_ns))
		return USAGE ", and ID and TIME are decimal numbers";
	/* Catches the usual mistake of sending wall-clock time, which is decades ahead. */
	if (time_ns > (uint64_t)(now + NS_PER_S))
		return "its time is in the future; give nanoseconds of CLOCK_BOOTTIME, or 0 for "
		       "now";
	mark->time_ns = (int64_t)time_ns ?: now;
	if (mark->kind == MARK_END || mark->kind == MARK_LOST)
		return NULL;
	mark->name = rest ? text_trim(strsep(&rest, "\t")) : "";
	mark->set = rest ? text_trim(rest) : NULL;
	return mark_check_name(mark->name) ?: mark->set ? mark_check_name(mark->set) : NULL;
}
