// SPDX-License-Identifier: Apache-2.0
#include "hal/pattern.h"

#include <assert.h>
#include <fnmatch.h>
#include <string.h>

#define MAX_PATTERN 256

/* Returns the first of `stops` that is outside all parentheses, or the end of the text. */
static const char *find_unnested(const char *at, const char *stops)
{
	for (int depth = 0; *at && (depth || !strchr(stops, *at)); at++)
		depth += (*at == '(') - (*at == ')');
	return at;
}

static const char *find_group(const char *pattern)
{
	for (const char *at = pattern; (at = strpbrk(at, "@?")); at++)
		if (at[1] == '(')
			return at;
	return NULL;
}

/* Matches one pattern, which is given as two slices and a tail, by trying each group's choices. */
// NOLINTNEXTLINE(misc-no-recursion): one level for each group in the pattern.
static bool joined_matches(const char *head, const char *head_end, const char *middle,
			   const char *middle_end, const char *tail, const char *text)
{
	size_t head_size = (size_t)(head_end - head), middle_size = (size_t)(middle_end - middle);
	char pattern[MAX_PATTERN];

	assert(head_size + middle_size + strlen(tail) < sizeof(pattern));
	memcpy(mempcpy(mempcpy(pattern, head, head_size), middle, middle_size), tail,
	       strlen(tail) + 1);
	/* Most patterns fail in their literal start, which is much quicker to test. */
	if (strncmp(pattern, text, strcspn(pattern, "*?[@\\")) != 0)
		return false;

	const char *group = find_group(pattern);

	if (!group)
		return fnmatch(pattern, text, 0) == 0;

	const char *close = find_unnested(group + 2, ")");

	assert(*close);
	for (const char *choice = group + 2, *end; choice <= close; choice = end + 1) {
		end = find_unnested(choice, "|)");
		if (joined_matches(pattern, group, choice, end, close + 1, text))
			return true;
	}
	return *group == '?' && joined_matches(pattern, group, close, close, close + 1, text);
}

bool pattern_matches(const char *patterns, const char *text)
{
	for (const char *at = text ? patterns : NULL, *end; at; at = *end ? end + 1 : NULL) {
		end = find_unnested(at, "|");
		if (joined_matches(at, at, at, end, "", text))
			return true;
	}
	return false;
}
