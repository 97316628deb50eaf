// SPDX-License-Identifier: Apache-2.0
/* Numbers distinct byte strings 1, 2, 3 and so on. A zeroed table is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct interned {
	/* A copy, which is followed by a zero byte and aligned for any integer. */
	const void *data;
	size_t size;
	uint32_t id;
	/* For the caller's use. It starts as 0. */
	uint64_t value;
};

struct intern_table {
	/* The entry with id N is all[N - 1]. */
	struct interned **all;
	size_t count, capacity;
	void *tree;
};

/* These return the entry for the data, and add it if it is new. Entries never move. */
struct interned *intern(struct intern_table *table, const void *data, size_t size);
struct interned *intern_text(struct intern_table *table, const char *text);
/* The entry's data is two uint32_t. */
struct interned *intern_pair(struct intern_table *table, uint32_t first, uint32_t second);
/* Returns NULL if the table lacks the data. */
struct interned *intern_find(const struct intern_table *table, const void *data, size_t size);
/* Frees the entries, and leaves the table empty. */
void intern_table_done(struct intern_table *table);

static inline struct interned *intern_entry(const struct intern_table *table, uint32_t id)
{
	return table->all[id - 1];
}
