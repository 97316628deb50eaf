// SPDX-License-Identifier: Apache-2.0
/* The formats of known tools' logs: those in config/formats, and the user's own. */
#pragma once

#include <regex.h>

#include "hal/logs/log_options.h"

/* Finds a name and a value in a line, or only the value of the field `name`. */
struct field_pattern {
	char *name;
	regex_t regex;
};

/* docs/reference/formats.md describes the keys. Each pointer except `name` may be NULL. */
struct log_format {
	char *name, *about, *header, *step, *record_start;
	char **matches;
	size_t match_count;
	struct field_pattern *fields;
	size_t field_count;
	regex_t *ignored_lines;
	bool reads_json;
	struct log_options options;
};

struct log_formats {
	struct log_format *all;
	size_t count;
	/* The user chose the only one, so it applies whether it matches or not. */
	bool is_forced;
};

/*
 * Reads the built-in formats and those in the user's folders. If `only` is a format's name or a
 * file, the result has just that one. Logs why it returns NULL. Threads may share the result.
 */
struct log_formats *log_formats_load(const char *only);
void log_formats_free(struct log_formats *formats);
/*
 * Adds a format from the text of its file. Returns NULL, or "LINE: cause", for the caller to free.
 */
char *log_formats_add(struct log_formats *formats, const char *name, const char *text);

/* Whether a line is one of those that identify the format. */
bool format_matches(const struct log_format *format, const char *line);
/* Like regexec(), for a format's patterns, but returns whether it matches. */
bool format_search(const regex_t *regex, const char *text, size_t count, regmatch_t *groups,
		   int flags);

/* Whether its lines hold named fields, and not the cells of a table. */
static inline bool format_has_fields(const struct log_format *format)
{
	return format->field_count || format->reads_json;
}
