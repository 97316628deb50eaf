// SPDX-License-Identifier: Apache-2.0
#include "proto/intern.h"

#include "base/order.h"

static int compare_entries(const void *left, const void *right)
{
	const struct interned *a = left, *b = right;

	return COMPARE(a->size, b->size) ?: a->size ? memcmp(a->data, b->data, a->size) : 0;
}

struct interned *intern_find(const struct intern_table *table, const void *data, size_t size)
{
	return tree_find(&table->tree, &(struct interned){ data, size }, compare_entries);
}

struct interned *intern(struct intern_table *table, const void *data, size_t size)
{
	struct interned *entry = intern_find(table, data, size);

	if (entry)
		return entry;
	entry = xcalloc(1, sizeof(*entry) + size + 1);
	*entry = (struct interned){ entry + 1, size, (uint32_t)table->count + 1 };
	if (size)
		memcpy(entry + 1, data, size);
	tree_add(&table->tree, entry, compare_entries);
	PUSH(table->all, table->count, table->capacity) = entry;
	return entry;
}

struct interned *intern_text(struct intern_table *table, const char *text)
{
	return intern(table, text, strlen(text));
}

struct interned *intern_pair(struct intern_table *table, uint32_t first, uint32_t second)
{
	return intern(table, (uint32_t[]){ first, second }, 2 * sizeof(uint32_t));
}

void intern_table_done(struct intern_table *table)
{
	tdestroy(table->tree, free);
	free(table->all);
	*table = (struct intern_table){};
}
