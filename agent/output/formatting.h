// SPDX-License-Identifier: Apache-2.0
/* Helpers for the JSON and text output of `report`, `stat` and `compare`. */
#pragma once

#include <jansson.h>

#include "agent/output/table.h"
#include "base/warnings.h"
#include "proto/metadata.h"

/* How every command prints JSON. */
#define JSON_PRINT_INDENT 2
#define JSON_PRINT_FLAGS \
	(JSON_INDENT(JSON_PRINT_INDENT) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))

json_t *warnings_json(const struct warnings *warnings);

/* These return JSON null if a number is NAN or infinite. */
json_t *json_real_or_null(double amount);
json_t *json_interval(double low, double high);

/* Prints a line for each key, and then an empty line. Prints nothing if there is no key. */
void print_metadata(const struct metadata *metadata, FILE *out);
/* Like fprintf(), but adds a newline and writes control characters as \xNN. */
void print_escaped_line(FILE *out, const char *format, ...) PRINTF(2, 3);
