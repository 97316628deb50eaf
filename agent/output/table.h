// SPDX-License-Identifier: Apache-2.0
/* Columns of text for a terminal. */
#pragma once

#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"

struct table {
	/* One letter for each column: l to align it left, r to align it right. */
	const char *alignment;
	char **cells;
	size_t cell_count;
};

/* Adds the next cell, row by row. Control characters are written as \xNN. */
void table_add_cell(struct table *table, const char *format, ...) PRINTF(2, 3);
/* Adds a cell for each of the comma-separated headings. */
void table_add_headings(struct table *table, const char *headings);
/* Adds four significant digits with an SI prefix ("49.98 uW"), or a dash if not finite. */
void table_add_amount(struct table *table, double amount, const char *unit);
/* Formats an amount as "49.98 uW", in a buffer that lasts until the end of the enclosing block. */
#define AMOUNT_TEXT(amount, unit) amount_format((char[NUMBER_TEXT_SIZE]){}, amount, "", unit)
const char *amount_format(char buffer[NUMBER_TEXT_SIZE], double amount, const char *no_prefix,
			  const char *unit);
/* Prints the table, and frees its cells. */
void table_print(struct table *table, FILE *out);
