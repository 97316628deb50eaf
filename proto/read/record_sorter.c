// SPDX-License-Identifier: Apache-2.0
#include "proto/read/record_sorter.h"

#include "base/order.h"

static const void *record_at(const struct record_sorter *sorter, const uint32_t *offset)
{
	return sorter->records.data + *offset + RECORD_HEADER_BYTES;
}

static int compare_at_offsets(const void *first, const void *second, void *context)
{
	const struct record_sorter *sorter = context;
	const uint32_t *a = first, *b = second;

	return sorter->runs.compare(record_at(sorter, a), record_at(sorter, b)) ?: COMPARE(*a, *b);
}

static void output_sorted(struct record_sorter *sorter, record_consumer *consume, void *context)
{
	if (sorter->count)
		qsort_r(sorter->offsets, sorter->count, sizeof(*sorter->offsets),
			compare_at_offsets, sorter);
	FOR_EACH(offset, sorter->offsets, sorter->count)
		consume(context, record_at(sorter, offset));
	sorter->count = sorter->records.size = 0;
}

static void write_to_spool(void *spool, const void *record)
{
	spool_write_record(spool, record, record_size(record));
}

static void write_run(struct record_sorter *sorter)
{
	output_sorted(sorter, write_to_spool, &sorter->runs.spool);
	sorted_runs_end_run(&sorter->runs);
}

void record_sorter_add(struct record_sorter *sorter, const void *record, size_t size)
{
	if (sorter->records.size + size + 2 * RECORD_HEADER_BYTES > LARGE_SPOOL_BYTES)
		write_run(sorter);
	PUSH(sorter->offsets, sorter->count, sorter->capacity) = (uint32_t)sorter->records.size;
	record_append(&sorter->records, record, size);
}

static void free_buffers(struct record_sorter *sorter)
{
	bytes_done(&sorter->records);
	free(sorter->offsets);
	*sorter = (struct record_sorter){ sorter->runs };
}

int record_sorter_finish(struct record_sorter *sorter, record_consumer *consume, void *context)
{
	if (sorter->runs.count)
		write_run(sorter);
	else
		output_sorted(sorter, consume, context);
	free_buffers(sorter);
	return sorted_runs_merge(&sorter->runs, consume, context);
}

void record_sorter_done(struct record_sorter *sorter)
{
	free_buffers(sorter);
	sorted_runs_done(&sorter->runs);
}
