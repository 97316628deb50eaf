// SPDX-License-Identifier: Apache-2.0
/* A CSV file as rows of cells, whatever its encoding, delimiter and line ends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/alloc.h"

/* It has at least one cell that is not blank. */
struct row {
	uint64_t line;
	/* UTF-8, with no space at either end. */
	char **cells;
	size_t count;
	/* A row of blank cells lies between it and the one before. */
	bool after_blank;
	/* The file ends in it, with no line end. */
	bool is_open;
};

struct rows;

/* A delimiter of 0 is found from the text. `name` must outlive it. Logs why if it gives NULL. */
struct rows *rows_open(FILE *in, const char *name, char delimiter, uint64_t skipped_lines);
void rows_free(struct rows *rows);

char rows_delimiter(const struct rows *rows);
/* Whether a signal ended the input. */
bool rows_were_interrupted(const struct rows *rows);
/* The first thousand or so, to look at before the first rows_next(). */
const struct row *rows_head(const struct rows *rows, size_t *count);
/* Gives 1 and a row that lasts until the next call, 0 at the end, or an error that it logged. */
int rows_next(struct rows *rows, const struct row **row);

/* Logs "NAME:LINE: ...", and gives -EINVAL. */
int rows_refuse(const struct rows *rows, uint64_t line, const char *format, ...) PRINTF(3, 4);

/* Blank where the row has no such cell, or is NULL. */
static inline const char *row_cell(const struct row *row, size_t column)
{
	return row && column < row->count ? row->cells[column] : "";
}

bool row_is_comment(const struct row *row);
