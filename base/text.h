// SPDX-License-Identifier: Apache-2.0
/* Helpers for untrusted text from hardware or users. The caller frees each new string. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/alloc.h"

bool text_is_utf8(const char *text);
/* Returns valid UTF-8 of at most `max_bytes`. In invalid text, non-ASCII bytes become '?'. */
char *text_to_valid_utf8(const char *text, size_t max_bytes);
/* Returns valid UTF-8 with control characters written as \xNN. */
char *text_for_terminal(const char *text);
/* Returns a JSON string of valid UTF-8, or NULL for NULL. */
json_t *text_to_json(const char *text);
/* Returns how many columns the text takes on a terminal. */
size_t text_width(const char *text);

/* Removes the white space at both ends, in place. */
char *text_trim(char *text);
/* Appends an item to a heap string, after the separator unless the string is NULL or empty. */
void text_append(char **list, const char *separator, const char *format, ...) PRINTF(3, 4);
/* Returns what follows the prefix, or NULL if the text does not start with it. */
const char *text_after_prefix(const char *text, const char *prefix);
/* Returns what follows the path's last slash. Not basename(), which may write to it in musl. */
const char *path_file_name(const char *path);
/* Whether the strings are equal. False if either is NULL. */
bool text_equal(const char *a, const char *b);
/* Whether the text is one of the space-separated words, ignoring case. */
bool text_is_one_of(const char *text, const char *words);
/* Returns the candidate that `word` is most likely a misspelling of, or NULL. */
const char *text_closest_spelling(const char *word, const char *const *candidates, size_t count);

/* The plural ending for a noun that follows this count. */
#define plural(count) ((count) == 1 ? "" : "s")

/* A duration with four significant digits, as in "1.5 ms". It lasts until the end of the block. */
#define DURATION_TEXT(ns) duration_format((char[NUMBER_TEXT_SIZE]){}, (double)(ns))
#define SECONDS_TEXT(seconds) DURATION_TEXT(fmin(seconds, 9e9) * 1e9)
#define NUMBER_TEXT_SIZE 128
const char *duration_format(char buffer[NUMBER_TEXT_SIZE], double ns);
