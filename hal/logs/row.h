// SPDX-License-Identifier: Apache-2.0
/* A line of a log, and a row of cells that one or more lines make. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/alloc.h"

/* Including the line break. */
#define MAX_ROW_BYTES (256 * 1024)

struct line {
	/* UTF-8, without the line break. A NUL need not follow it. */
	const char *text;
	size_t size;
	uint64_t number;
	int64_t arrival_ns;
	/* This is the file's last line, and it has no line break. */
	bool is_unterminated;
};

struct row {
	/* Those of its first line. */
	uint64_t line;
	int64_t arrival_ns;
	/* With no space at either end. There is at least one. */
	char **cells;
	size_t count;
	/* A blank row was skipped just before this one. */
	bool after_blank;
	bool is_unterminated;
};

/* Returns a string that the caller frees. */
static inline char *line_copy_text(const struct line *line)
{
	return memcpy(xcalloc(line->size + 1, 1), line->text, line->size);
}

/* The row is valid only during the call. */
typedef void row_consumer(void *context, const struct row *row);

/* Returns "" if the row is NULL or has no such cell. */
static inline const char *row_cell(const struct row *row, size_t column)
{
	return row && column < row->count ? row->cells[column] : "";
}
