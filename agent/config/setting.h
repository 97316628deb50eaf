// SPDX-License-Identifier: Apache-2.0
/* Tables of `key = value` settings, for the configuration and for a session's options. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "agent/config/value.h"

enum {
	/* How much of a user's text a message repeats. */
	MAX_QUOTED_BYTES = 60
};

/* A table ends with a NULL key. */
struct setting {
	const char *key;
	value_parser *parse;
	/* Of the value, within the struct that the table describes. */
	size_t offset;
	/* Of an int that takes the line number, for faults that show only later. 0 for none. */
	size_t line_offset;
};

/* Letter case is ignored, and - counts as _. */
bool setting_words_match(const char *typed, const char *word);
/* Gives NULL for an unknown key. */
const struct setting *setting_find(const struct setting *table, const char *key);
/* Gives NULL, or a message with a suggestion, for the caller to free. */
char *setting_apply(const struct setting *table, void *target, const char *key, const char *value);
/* "did you mean 'X'?" if one is close, else a list of the first few. The caller frees it. */
char *setting_suggest(const char *word, const char *const *known, size_t count);
