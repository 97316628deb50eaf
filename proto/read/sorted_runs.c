// SPDX-License-Identifier: Apache-2.0
#include "proto/read/sorted_runs.h"

#include <sys/param.h>

#include "base/alloc.h"

struct run {
	const void *record;
	struct spool_reader reader;
	uint64_t end;
};

void sorted_runs_end_run(struct sorted_runs *runs)
{
	APPEND(runs->ends, runs->count) = spool_size(&runs->spool);
}

static bool read_next_record(const struct sorted_runs *runs, struct run *run)
{
	if (run->reader.position == run->end)
		return false;
	run->record = runs->fixed_size ? spool_next(&runs->spool, &run->reader, runs->fixed_size)
				       : spool_next_record(&runs->spool, &run->reader);
	return run->record;
}

static bool comes_before(const struct sorted_runs *runs, const struct run *a, const struct run *b)
{
	int order = runs->compare(a->record, b->record);

	return order ? order < 0 : a < b;
}

static void heap_sift_down(const struct sorted_runs *runs, struct run **heap, size_t count,
			   size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && comes_before(runs, heap[child + 1], heap[child]);
		if (!comes_before(runs, heap[child], heap[at]))
			return;

		struct run *lower = heap[at];

		heap[at] = heap[child];
		heap[child] = lower;
	}
}

int sorted_runs_merge(struct sorted_runs *runs, record_consumer *consume, void *context)
{
	AUTO_FREE struct run *all = xcalloc(runs->count, sizeof(*all));
	AUTO_FREE struct run **heap = xcalloc(runs->count, sizeof(*heap));
	size_t count = 0;

	for (size_t i = 0; i < runs->count; i++) {
		all[i].reader.position = i ? runs->ends[i - 1] : 0;
		all[i].reader.read_size = MIN(LARGE_SPOOL_BYTES / runs->count + 1, SPOOL_BYTES);
		all[i].end = runs->ends[i];
		if (read_next_record(runs, &all[i]))
			heap[count++] = &all[i];
	}
	for (size_t i = count; i--;)
		heap_sift_down(runs, heap, count, i);
	while (count && !runs->spool.error) {
		consume(context, heap[0]->record);
		if (!read_next_record(runs, heap[0]))
			heap[0] = heap[--count];
		heap_sift_down(runs, heap, count, 0);
	}
	FOR_EACH(run, all, runs->count)
		spool_reader_done(&run->reader);

	int error = spool_check(&runs->spool);

	sorted_runs_done(runs);
	return error;
}

void sorted_runs_done(struct sorted_runs *runs)
{
	spool_done(&runs->spool);
	free(runs->ends);
	*runs = (struct sorted_runs){ runs->compare, runs->fixed_size };
}
