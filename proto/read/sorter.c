// SPDX-License-Identifier: Apache-2.0
#include "proto/read/sorter.h"

#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "proto/read/sorted_runs.h"

/* Samples per buffer; the two buffers take 12 MiB. The fuzzer sets fewer, to fill several. */
#ifndef RUN_SAMPLES
#define RUN_SAMPLES ((size_t)192 * 1024)
#endif

/* An external merge sort: each full buffer is sorted and appended to a file as one run. */
struct sorter {
	sample_consumer *consume;
	sorter_min_time *min_future_time;
	void *context;
	struct sample *buffer, *spare;
	size_t count;
	struct sorted_runs runs;
};

static inline bool sample_sorts_before(const struct sample *a, const struct sample *b)
{
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns;
	return a->rail != b->rail ? a->rail < b->rail
				  : energy_sum_less(sample_energy(a), sample_energy(b));
}

static size_t end_of_sorted_stretch(const struct sample *samples, size_t from, size_t count)
{
	while (++from < count && !sample_sorts_before(&samples[from], &samples[from - 1]))
		continue;
	return MIN(from, count);
}

/* A natural merge sort: traces come in long ordered stretches, which qsort() cannot use. */
static void sort_buffer(struct sorter *sorter)
{
	size_t count = sorter->count;

	while (end_of_sorted_stretch(sorter->buffer, 0, count) < count) {
		struct sample *in = sorter->buffer, *out = sorter->spare;

		for (size_t start = 0, end; start < count; start = end) {
			size_t middle = end_of_sorted_stretch(in, start, count), left = start,
			       right = middle;

			end = end_of_sorted_stretch(in, middle, count);
			while (left < middle || right < end)
				*out++ = left == middle || (right < end &&
							    sample_sorts_before(&in[right],
										&in[left]))
						 ? in[right++]
						 : in[left++];
		}
		sorter->buffer = sorter->spare;
		sorter->spare = in;
	}
}

static int compare_samples(const void *a, const void *b)
{
	return sample_sorts_before(a, b) ? -1 : sample_sorts_before(b, a);
}

static void spill_buffer_to_file(struct sorter *sorter)
{
	sort_buffer(sorter);
	spool_write(&sorter->runs.spool, sorter->buffer, sorter->count * sizeof(struct sample));
	sorted_runs_end_run(&sorter->runs);
	sorter->count = 0;
}

struct sorter *sorter_new(sample_consumer *consume, sorter_min_time *min_future_time, void *context)
{
	struct sorter *sorter = xcalloc(1, sizeof(*sorter));

	*sorter = (struct sorter){ consume, min_future_time, context,
				   .runs = { compare_samples, sizeof(struct sample) } };
	sorter->buffer = xreallocarray(NULL, RUN_SAMPLES, sizeof(struct sample));
	sorter->spare = xreallocarray(NULL, RUN_SAMPLES, sizeof(struct sample));
	return sorter;
}

/* Outputs the samples older than any still to come, if they fill a quarter of the buffer. */
static bool output_oldest_samples(struct sorter *sorter)
{
	if (!sorter->min_future_time || sorter->runs.count)
		return false;

	int64_t min_future_ns = sorter->min_future_time(sorter->context);
	size_t done = 0;

	sort_buffer(sorter);
	if (sorter->buffer[sorter->count / 4].time_ns >= min_future_ns)
		return false;
	while (done < sorter->count && sorter->buffer[done].time_ns < min_future_ns)
		sorter->consume(sorter->context, &sorter->buffer[done++]);
	sorter->count -= done;
	memmove(sorter->buffer, sorter->buffer + done, sorter->count * sizeof(struct sample));
	return true;
}

void sorter_add(void *context, const struct sample *sample)
{
	struct sorter *sorter = context;

	if (sorter->count == RUN_SAMPLES && !output_oldest_samples(sorter))
		spill_buffer_to_file(sorter);
	sorter->buffer[sorter->count++] = *sample;
}

static void pass_to_consumer(void *context, const void *sample)
{
	const struct sorter *sorter = context;

	sorter->consume(sorter->context, sample);
}

int sorter_finish(struct sorter *sorter)
{
	if (sorter->runs.count) {
		spill_buffer_to_file(sorter);
	} else {
		sort_buffer(sorter);
		FOR_EACH(sample, sorter->buffer, sorter->count)
			sorter->consume(sorter->context, sample);
	}
	free(sorter->buffer);
	free(sorter->spare);

	int error = sorted_runs_merge(&sorter->runs, pass_to_consumer, sorter);

	free(sorter);
	return error;
}
