// SPDX-License-Identifier: Apache-2.0
#include "hal/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"

/* Each batch costs one wake-up, and a recording cannot end until its last batch arrives. */
#define BATCH_NS (20 * NS_PER_MS)
#define MAX_BATCH_NS (250 * NS_PER_MS)
/* Fetching a batch takes a network round trip, and must leave time to catch up after a delay. */
#define ROUND_TRIPS_PER_BATCH 4
#define QUEUED_BATCHES 128
#define MIN_QUEUE 1024
#define MAX_BATCH 32768

void *buffer_new(size_t size, const struct buffer_ops *ops, struct meter *meter)
{
	struct buffer *buffer = pool_take(&meter->pool, xcalloc(1, size));

	buffer->ops = ops;
	buffer->meter = meter;
	return buffer;
}

int buffer_report(struct buffer *buffer, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	(void)vsnprintf(buffer->message, sizeof(buffer->message), format, args);
	va_end(args);
	return error;
}

bool buffer_has_inputs(const struct buffer *buffer)
{
	FOR_EACH(name, buffer->input_names, MAX_LOGIC_INPUTS)
		if (*name)
			return true;
	return false;
}

static size_t batch_size(int64_t period_ns, int64_t round_trip_ns)
{
	int64_t batch_ns = MIN(MAX(BATCH_NS, ROUND_TRIPS_PER_BATCH * round_trip_ns), MAX_BATCH_NS);

	return period_ns ? (size_t)MIN(MAX(batch_ns / period_ns, 1), MAX_BATCH) : 1;
}

void buffer_run_choose_batch_size(struct buffer_run *run, int64_t round_trip_ns)
{
	run->batch = batch_size(run->period_ns, round_trip_ns);
	run->queue = MAX(run->batch * QUEUED_BATCHES, MIN_QUEUE);
}

bool buffer_run_needs_larger_batches(const struct buffer_run *run)
{
	return 2 * run->round_trip_ns > buffer_batch_ns(run) &&
	       batch_size(run->period_ns, run->round_trip_ns) > run->batch;
}

/* A fetch that waits takes about a batch's duration. One that does not takes a round trip. */
bool buffer_run_fetch_waited(const struct buffer_run *run, int64_t fetch_ns)
{
	int64_t trip_ns = run->round_trip_ns;

	return fetch_ns >= trip_ns + MAX(buffer_batch_ns(run) - trip_ns, trip_ns / 2) / 2;
}
