// SPDX-License-Identifier: Apache-2.0
#include "agent/config/patterns.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

/* Every rule meets every rail, and most pairs differ early, long before fnmatch() would say so. */
static bool starts_alike(const char *pattern, const char *name)
{
	for (; isascii(*pattern) && isascii(*name); pattern++, name++) {
		if (*pattern == '*' || *pattern == '?' || *pattern == '[' || *pattern == '\\')
			break;
		if (!*pattern || tolower(*pattern) != tolower(*name))
			return *pattern == *name;
	}
	return true;
}

bool pattern_fits(const char *pattern, const char *const *names, size_t count)
{
	FOR_EACH(name, names, count)
		if (*name && starts_alike(pattern, *name) &&
		    (strcasecmp(*name, pattern) == 0 || fnmatch(pattern, *name, FNM_CASEFOLD) == 0))
			return true;
	return false;
}

bool patterns_choose(const char *patterns, const char *const *names, size_t count)
{
	/* A name may itself hold a comma. */
	if (!patterns || text_equal(patterns, names[count - 1]))
		return true;

	AUTO_FREE char *copy = xstrdup(patterns);
	bool chosen = false, only_exclusions = true;

	for (char *rest = copy; rest;) {
		const char *pattern = text_trim(strsep(&rest, ","));

		if (*pattern == '!' && pattern_fits(pattern + 1, names, count))
			return false;
		only_exclusions &= !*pattern || *pattern == '!';
		chosen |= pattern_fits(pattern, names, count);
	}
	return chosen || only_exclusions;
}
