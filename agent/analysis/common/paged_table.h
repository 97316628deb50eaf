// SPDX-License-Identifier: Apache-2.0
/*
 * A table of any size whose cells can be changed. Memory holds a few pages of each column, and a
 * temporary file the rest. It is fast if each column is used roughly in the order of its rows.
 */
#pragma once

#include <stddef.h>

struct paged_table;

/* Every cell starts as zeros. */
struct paged_table *paged_table_new(size_t rows, size_t columns, size_t cell_size);
void paged_table_free(struct paged_table *table);

/* The cell is valid until the next call. After an error it may be zeros. */
const void *paged_table_read(struct paged_table *table, size_t row, size_t column);
void *paged_table_change(struct paged_table *table, size_t row, size_t column);
/* Returns 0, or logs and returns the first error. */
int paged_table_check(const struct paged_table *table);
