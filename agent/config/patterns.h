// SPDX-License-Identifier: Apache-2.0
/*
 * Selects rails by name, as --rails does. A pattern is a name or a glob, and letter case is
 * ignored. In a list, commas separate the patterns, and one that starts with ! excludes rails.
 */
#pragma once

#include <stdbool.h>

#include "base/warnings.h"

/* Whether one pattern matches any of the names. A name may be NULL. */
bool pattern_matches_any(const char *pattern, const char *const *names, size_t count);
/* Whether a list selects the rail with these names, the displayed one last. NULL selects all. */
bool patterns_select_rail(const char *patterns, const char *const *names, size_t count);

/* The names of all rails. Messages suggest only the first `shown_count`; the rest are aliases. */
struct known_names {
	const char *const *all;
	size_t count, shown_count;
};

/* Returns "no rail matches 'X'; did you mean ...", which the caller frees, or NULL if one does. */
char *unmatched_pattern_message(const char *pattern, struct known_names names);
/*
 * Checks each pattern of a list, which may be NULL. The messages for patterns that start with ! go
 * to `exclusions`, and the others to `inclusions`. Both may be the same list.
 */
void patterns_check(const char *patterns, struct known_names names, struct warnings *inclusions,
		    struct warnings *exclusions);
