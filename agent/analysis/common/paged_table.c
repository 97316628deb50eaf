// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/common/paged_table.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/temp_file.h"
#include "proto/read/spool.h"

#define MAX_PAGE_BYTES (SPOOL_BYTES / 64)
#define MAX_CACHE_BYTES (2 * LARGE_SPOOL_BYTES)
/*
 * So that the rows on both sides of a page's end can be in memory, however many columns there are.
 */
#define MIN_SLOTS 2

struct slot {
	/* NULL until the slot is first used. */
	uint8_t *cells;
	size_t page;
	bool is_changed;
};

struct paged_table {
	size_t columns, cell_size;
	/* A page has 1 << page_shift rows of one column. */
	unsigned page_shift;
	/* A power of two. Page N of a column can only be in its slot N % slots_per_column. */
	size_t slots_per_column;
	struct slot *slots;
	int fd, error;
};

static size_t page_bytes(const struct paged_table *table)
{
	return table->cell_size << table->page_shift;
}

struct paged_table *paged_table_new(size_t rows, size_t columns, size_t cell_size)
{
	struct paged_table *table = xcalloc(1, sizeof(*table));

	*table = (struct paged_table){ columns, cell_size, 0, MIN_SLOTS, .fd = -1 };
	while (2 * page_bytes(table) <= MAX_PAGE_BYTES && rows >> table->page_shift > 1)
		table->page_shift++;
	while (table->slots_per_column << table->page_shift < rows &&
	       2 * table->slots_per_column * columns * page_bytes(table) <= MAX_CACHE_BYTES)
		table->slots_per_column *= 2;
	table->slots = xcalloc(table->slots_per_column * columns, sizeof(*table->slots));
	return table;
}

void paged_table_free(struct paged_table *table)
{
	if (!table)
		return;
	FOR_EACH(slot, table->slots, table->slots_per_column * table->columns)
		free(slot->cells);
	free(table->slots);
	close_descriptor(&table->fd);
	free(table);
}

static off_t page_offset(const struct paged_table *table, size_t page, size_t column)
{
	return (off_t)(((uint64_t)page * table->columns + column) * page_bytes(table));
}

static int write_page(struct paged_table *table, const struct slot *slot, size_t column)
{
	if (table->fd < 0 && (table->fd = scratch_open()) < 0)
		return table->fd;
	for (size_t done = 0; done < page_bytes(table);) {
		ssize_t count = pwrite(table->fd, slot->cells + done, page_bytes(table) - done,
				       page_offset(table, slot->page, column) + (off_t)done);

		if (count < 0)
			return -errno;
		done += (size_t)count;
	}
	return 0;
}

/* A page that was never written is a hole in the file, or lies past its end. */
static void load_page(struct paged_table *table, struct slot *slot, size_t page, size_t column)
{
	size_t size = page_bytes(table);

	if (slot->is_changed && !table->error)
		table->error = write_page(table, slot, column);
	*slot = (struct slot){ slot->cells ?: xreallocarray(NULL, size, 1), page };

	ssize_t count = table->fd < 0 || table->error ? 0
						      : pread(table->fd, slot->cells, size,
							      page_offset(table, page, column));

	if (count && count != (ssize_t)size)
		table->error = count < 0 ? -errno : -EIO;
	if (count != (ssize_t)size)
		memset(slot->cells, 0, size);
}

static inline void *find_cell(struct paged_table *table, size_t row, size_t column, bool to_change)
{
	size_t page = row >> table->page_shift;
	struct slot *slot =
		&table->slots[(page & (table->slots_per_column - 1)) * table->columns + column];

	if (!slot->cells || slot->page != page)
		load_page(table, slot, page, column);
	slot->is_changed |= to_change;
	return slot->cells + (row - (page << table->page_shift)) * table->cell_size;
}

const void *paged_table_read(struct paged_table *table, size_t row, size_t column)
{
	return find_cell(table, row, column, false);
}

void *paged_table_change(struct paged_table *table, size_t row, size_t column)
{
	return find_cell(table, row, column, true);
}

int paged_table_check(const struct paged_table *table)
{
	return scratch_check(table->error);
}
