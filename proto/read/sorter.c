// SPDX-License-Identifier: Apache-2.0
#include "proto/read/sorter.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/bytes.h"
#include "base/log.h"
#include "base/scratch.h"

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
	int fd, error;
	uint64_t spilled;
};

struct sorted_run {
	struct sample *window, *at, *end;
	/* The part of the run that is still in the file, counted in samples. */
	uint64_t next, limit;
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

static void spill_buffer_to_file(struct sorter *sorter)
{
	if (!sorter->spilled) {
		sorter->fd = scratch_open();
		sorter->error = MIN(sorter->fd, 0);
	}
	if (!sorter->error) {
		sort_buffer(sorter);
		sorter->error = write_all(sorter->fd, sorter->buffer,
					  sorter->count * sizeof(struct sample));
	}
	sorter->spilled += sorter->count;
	sorter->count = 0;
}

struct sorter *sorter_new(sample_consumer *consume, sorter_min_time *min_future_time, void *context)
{
	struct sorter *sorter = xcalloc(1, sizeof(*sorter));

	*sorter = (struct sorter){ consume, min_future_time, context, .fd = -1 };
	sorter->buffer = xreallocarray(NULL, RUN_SAMPLES, sizeof(struct sample));
	sorter->spare = xreallocarray(NULL, RUN_SAMPLES, sizeof(struct sample));
	return sorter;
}

/* Outputs the samples older than any still to come, if they fill a quarter of the buffer. */
static bool output_oldest_samples(struct sorter *sorter)
{
	if (!sorter->min_future_time || sorter->spilled)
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

/* Reads the run's next samples. Returns false when there are none left. */
static bool read_more_of_run(struct sorter *sorter, struct sorted_run *run, size_t window)
{
	size_t count = (size_t)MIN(window, run->limit - run->next),
	       size = count * sizeof(struct sample);

	if (count && pread(sorter->fd, run->window, size,
			   (off_t)(run->next * sizeof(struct sample))) != (ssize_t)size)
		sorter->error = -EIO;
	run->at = run->window;
	run->end = run->window + count;
	run->next += count;
	return count;
}

static void heap_sift_down(struct sorted_run *heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count &&
			 sample_sorts_before(heap[child + 1].at, heap[child].at);
		if (!sample_sorts_before(heap[child].at, heap[at].at))
			return;

		struct sorted_run lower = heap[at];

		heap[at] = heap[child];
		heap[child] = lower;
	}
}

static void merge_sorted_runs(struct sorter *sorter)
{
	size_t count = (size_t)((sorter->spilled + RUN_SAMPLES - 1) / RUN_SAMPLES);
	size_t window = MAX(RUN_SAMPLES / count, 1);
	AUTO_FREE struct sorted_run *heap = xcalloc(count, sizeof(*heap));

	sorter->buffer =
		xreallocarray(sorter->buffer, MAX(RUN_SAMPLES, count), sizeof(struct sample));
	for (size_t i = 0; i < count; i++) {
		uint64_t first = (uint64_t)i * RUN_SAMPLES;

		heap[i] = (struct sorted_run){ sorter->buffer + i * window, .next = first,
					       .limit = MIN(first + RUN_SAMPLES, sorter->spilled) };
		read_more_of_run(sorter, &heap[i], window);
	}
	for (size_t i = count; i-- && !sorter->error;)
		heap_sift_down(heap, count, i);
	while (count && !sorter->error) {
		sorter->consume(sorter->context, heap->at++);
		if (heap->at == heap->end && !read_more_of_run(sorter, heap, window))
			heap[0] = heap[--count];
		heap_sift_down(heap, count, 0);
	}
}

int sorter_finish(struct sorter *sorter)
{
	if (sorter->spilled) {
		spill_buffer_to_file(sorter);
		if (!sorter->error)
			merge_sorted_runs(sorter);
	} else {
		sort_buffer(sorter);
		FOR_EACH(sample, sorter->buffer, sorter->count)
			sorter->consume(sorter->context, sample);
	}

	int error = sorter->error;

	if (error)
		log_error("cannot sort the samples in %s: %s; set TMPDIR to a folder with room for "
			  "24 bytes a sample",
			  scratch_folder(), strerror(-error));
	close_descriptor(&sorter->fd);
	free(sorter->buffer);
	free(sorter->spare);
	free(sorter);
	return error;
}
