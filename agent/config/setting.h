// SPDX-License-Identifier: Apache-2.0
/* Tables of `key = value` settings, for the configuration and for a session's options. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "agent/config/value.h"

/* How much of the user's text a message repeats. */
#define MAX_QUOTED_BYTES 60

/* A table ends with a NULL key. */
struct setting {
	const char *key;
	value_parser *parse;
	/* The offset of the value in the struct that the table describes. */
	size_t offset;
	/* The offset of an int that receives the line number, for later messages. 0 for none. */
	size_t line_offset;
};

/* Compares a key or a heading. Letter case is ignored, and - counts as _. */
bool setting_words_match(const char *typed, const char *word);
/* Returns NULL for an unknown key. */
const struct setting *setting_find(const struct setting *table, const char *key);
/* Parses and stores the value. Returns NULL, or an error message that the caller frees. */
char *setting_apply(const struct setting *table, void *target, const char *key, const char *value);
/* Frees the strings that setting_apply() stored in `target`. */
void settings_done(const struct setting *table, void *target);
/* Returns "did you mean 'X'?" if a known word is close, or else lists some. The caller frees it. */
char *setting_suggest(const char *word, const char *const *known, size_t count);
