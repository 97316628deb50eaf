// SPDX-License-Identifier: Apache-2.0
/* Columns of text for a terminal. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/alloc.h"

struct table {
	/* One letter a column: l or r, for how it is aligned. */
	const char *alignment;
	char **cells;
	size_t cell_count;
};

/* Adds the next cell, row by row. Control characters in it are shown, never obeyed. */
void table_add(struct table *table, const char *format, ...) PRINTF(2, 3);
/* Adds a cell for each of the words, which have commas between. */
void table_add_headings(struct table *table, const char *headings);
/* Adds an amount with four significant digits and a prefix that suits it: "49.98 uW". An unknown
 * or infinite one is a dash. */
void table_add_amount(struct table *table, double amount, const char *unit);
/* The same for a sentence. The caller frees it. */
char *amount_text(double amount, const char *unit);
/* Prints the table, and releases its contents. */
void table_print(struct table *table, FILE *out);
