// SPDX-License-Identifier: Apache-2.0
#include "agent/config/patterns.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "agent/config/setting.h"
#include "base/text.h"
#include "hal/limits.h"

/* Compares the part before the first wildcard. This avoids most calls of fnmatch(), since every
 * rule is tried on every rail. */
static bool literal_prefix_matches(const char *pattern, const char *name)
{
	for (; isascii(*pattern) && isascii(*name); pattern++, name++) {
		if (*pattern == '*' || *pattern == '?' || *pattern == '[' || *pattern == '\\')
			break;
		if (!*pattern || tolower(*pattern) != tolower(*name))
			return *pattern == *name;
	}
	return true;
}

bool pattern_matches_any(const char *pattern, const char *const *names, size_t count)
{
	FOR_EACH(name, names, count)
		if (*name && literal_prefix_matches(pattern, *name) &&
		    (strcasecmp(*name, pattern) == 0 || fnmatch(pattern, *name, FNM_CASEFOLD) == 0))
			return true;
	return false;
}

bool patterns_select_rail(const char *patterns, const char *const *names, size_t count)
{
	/* A rail's name may contain a comma, so try the whole list as one name first. */
	if (!patterns || text_equal(patterns, names[count - 1]))
		return true;

	AUTO_FREE char *copy = xstrdup(patterns);
	bool chosen = false, only_exclusions = true;

	for (char *rest = copy; rest;) {
		const char *pattern = text_trim(strsep(&rest, ","));

		if (*pattern == '!' && pattern_matches_any(pattern + 1, names, count))
			return false;
		only_exclusions &= !*pattern || *pattern == '!';
		chosen |= pattern_matches_any(pattern, names, count);
	}
	return chosen || only_exclusions;
}

char *unmatched_pattern_message(const char *pattern, struct known_names names)
{
	if (pattern_matches_any(pattern, names.all, names.count))
		return NULL;

	AUTO_FREE char *quoted = text_to_valid_utf8(pattern, MAX_NAME_BYTES);
	AUTO_FREE char *suggestion = setting_suggest(quoted, names.all, names.shown_count);

	return xasprintf("no rail matches '%s'; %s", quoted, suggestion);
}

void patterns_check(const char *patterns, struct known_names names, struct warnings *inclusions,
		    struct warnings *exclusions)
{
	if (!patterns || pattern_matches_any(patterns, names.all, names.count))
		return;

	AUTO_FREE char *copy = xstrdup(patterns);

	for (char *rest = copy; rest;) {
		const char *pattern = text_trim(strsep(&rest, ","));
		bool excludes = *pattern == '!';
		struct warnings *list = excludes ? exclusions : inclusions;

		if (pattern[excludes] && !warnings_are_full(list))
			warnings_add_and_free(list,
					      unmatched_pattern_message(pattern + excludes, names));
	}
}
