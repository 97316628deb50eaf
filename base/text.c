// SPDX-License-Identifier: Apache-2.0
#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <wchar.h>

/* Returns the size in bytes of the text's first character, or 0 if that is not valid UTF-8. */
static size_t decode_character(const char *text, uint32_t *code)
{
	/* A lower code has a shorter form, which is the only valid one. */
	static const uint32_t lowest[] = { [2] = 0x80, 0x800, 0x10000 };
	uint8_t first = (uint8_t)*text;
	size_t size = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;

	*code = first;
	if (first < 0xc0 || first >= 0xf8)
		return first < 0x80;
	*code &= 0x7fU >> size;
	for (size_t i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | ((uint8_t)text[i] & 0x3fU);
	}

	bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;

	return *code >= lowest[size] && *code <= 0x10ffff && !is_surrogate ? size : 0;
}

static size_t valid_length(const char *text)
{
	size_t length = 0, size;
	uint32_t code;

	while (text[length] && (size = decode_character(text + length, &code)))
		length += size;
	return length;
}

bool text_is_utf8(const char *text)
{
	return text && !text[valid_length(text)];
}

char *text_to_valid_utf8(const char *text, size_t max_bytes)
{
	char *clean = xasprintf("%s", text);

	for (char *rest = clean; *(rest += valid_length(rest));)
		*rest = '?';
	if (strlen(clean) > max_bytes) {
		while (max_bytes && (clean[max_bytes] & 0xc0) == 0x80)
			max_bytes--;
		clean[max_bytes] = '\0';
	}
	return clean;
}

/* html_text.js and the Python package's _frames.py have the same list. */
static bool needs_escape(uint32_t code)
{
	bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0);
	/*
	 * The line and paragraph separators, and what changes the direction of the text after it.
	 */
	bool changes_layout =
		(code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	/* XML forbids two of these, and sd-bus all. */
	bool is_noncharacter = (code >= 0xfdd0 && code <= 0xfdef) || (code & 0xfffe) == 0xfffe;

	return is_control || changes_layout || is_noncharacter;
}

char *text_for_terminal(const char *text)
{
	AUTO_FREE char *clean = text_to_valid_utf8(text, SIZE_MAX);
	char *safe = xcalloc(strlen(clean) + 1, strlen("\\x00"));
	char *out = safe;

	for (const char *rest = clean; *rest;) {
		uint32_t code;
		size_t size = decode_character(rest, &code);

		if (needs_escape(code))
			out += sprintf(out, code < 0x100 ? "\\x%02x" : "\\u%04x", code);
		else
			out = mempcpy(out, rest, size);
		rest += size;
	}
	return safe;
}

json_t *text_to_json(const char *text)
{
	AUTO_FREE char *clean = text ? text_to_valid_utf8(text, SIZE_MAX) : NULL;

	return json_string(clean);
}

size_t text_width(const char *text)
{
	size_t bytes = strlen(text);
	AUTO_FREE wchar_t *wide = xcalloc(bytes + 1, sizeof(*wide));
	int width = mbstowcs(wide, text, bytes) == (size_t)-1 ? -1 : wcswidth(wide, bytes);

	return width < 0 ? bytes : (size_t)width;
}

char *text_trim(char *text)
{
	static const char space[] = " \t\r\n";
	char *start = text + strspn(text, space);
	size_t length = strlen(start);

	while (length && strchr(space, start[length - 1]))
		length--;
	memmove(text, start, length);
	text[length] = '\0';
	return text;
}

void text_append(char **list, const char *separator, const char *format, ...)
{
	AUTO_FREE char *item = FORMAT_ARGS(format);
	AUTO_FREE char *old = *list;

	*list = old && *old ? xasprintf("%s%s%s", old, separator, item) : xstrdup(item);
}

const char *text_after_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return text && strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *path_file_name(const char *path)
{
	return text_after_prefix(strrchr(path, '/'), "/") ?: path;
}

bool text_equal(const char *a, const char *b)
{
	/* The first byte usually decides, and a call costs more. */
	return a && b && *a == *b && (!*a || strcmp(a, b) == 0);
}

static int ascii_lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

__attribute__((noinline)) bool text_is_one_of(const char *text, const char *words)
{
	for (const char *word = words; *word; word += *word == ' ') {
		const char *at = text;

		for (; *at && *at != ' ' && ascii_lower(*at) == ascii_lower(*word); word++)
			at++;
		if (!*at && at > text && (*word == ' ' || !*word))
			return true;
		while (*word && *word != ' ')
			word++;
	}
	return false;
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	AUTO_FREE size_t *row = xcalloc(length + 1, sizeof(*row));

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (tolower(*a) != tolower(b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

const char *text_closest_spelling(const char *word, const char *const *candidates, size_t count)
{
	const char *closest = NULL;
	size_t least = MAX(2, strlen(word) / 3) + 1;

	for (size_t i = 0; i < count; i++) {
		size_t distance = edit_distance(word, candidates[i]);

		if (distance < least) {
			least = distance;
			closest = candidates[i];
		}
	}
	return closest;
}

const char *duration_format(char buffer[NUMBER_TEXT_SIZE], double ns)
{
	if (fabs(ns) < 1e6)
		snprintf(buffer, NUMBER_TEXT_SIZE, "%.4g us", ns / 1e3);
	else if (fabs(ns) < 1e9)
		snprintf(buffer, NUMBER_TEXT_SIZE, "%.4g ms", ns / 1e6);
	else
		snprintf(buffer, NUMBER_TEXT_SIZE, fabs(ns) < 1e12 ? "%.4g s" : "%.0f s", ns / 1e9);
	return buffer;
}
