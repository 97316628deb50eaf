// SPDX-License-Identifier: Apache-2.0
/* Reads a CSV file as rows of cells, whatever its encoding, delimiter and line endings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/alloc.h"

/* A row has at least one cell that is not blank. */
struct row {
	uint64_t line;
	/* UTF-8, with no space at either end. */
	char **cells;
	size_t count;
	/* A blank row was skipped just before this one. */
	bool after_blank;
	/* This is the file's last row, and it has no newline. */
	bool is_unterminated;
};

struct rows;

/* If `delimiter` is 0, it is detected. `name` must outlive the result. Logs why it returns NULL. */
struct rows *rows_open(FILE *in, const char *name, char delimiter, uint64_t skipped_lines);
void rows_free(struct rows *rows);

char rows_delimiter(const struct rows *rows);
/* Whether a signal ended the input. */
bool rows_were_interrupted(const struct rows *rows);
/* Returns the first rows, up to a thousand, for detecting the layout. rows_next() repeats them. */
const struct row *rows_head(const struct rows *rows, size_t *count);
/*
 * Returns 1 and a row that is valid until the next call, 0 at the end, or an error that it logged.
 */
int rows_next(struct rows *rows, const struct row **row);

/* Logs "NAME:LINE: ..." as an error, and returns -EINVAL. */
int rows_error(const struct rows *rows, uint64_t line, const char *format, ...) PRINTF(3, 4);

/* Returns "" if the row is NULL or has no such cell. */
static inline const char *row_cell(const struct row *row, size_t column)
{
	return row && column < row->count ? row->cells[column] : "";
}

bool row_is_comment(const struct row *row);
