// SPDX-License-Identifier: Apache-2.0
/*
 * Two counters that rise equally may just have equal loads. So they are read alternately: the
 * values form one sequence that never falls only if both are the same counter.
 */
#include "hal/backends/mirrors.h"

#include "base/clock.h"

#define ALTERNATE_READS 6
/* How long to wait for the counters to change. RAPL updates every millisecond. */
#define UPDATE_WAIT_US 2000

struct counter {
	struct meter *meter;
	size_t channel;
	/* Its value in each of two passes over all counters. */
	int64_t values[2];
	const struct counter *original;
};

/* Returns the counter's value, or 0 if it cannot be read. */
static int64_t read_counter(const struct counter *counter)
{
	struct meter *meter = counter->meter;
	struct reading reading = {};
	int64_t now = now_ns();
	int error = (meter->ops->refresh ? meter->ops->refresh(meter, now) : 0)
			    ?: meter->ops->read(meter, counter->channel, now, &reading);

	return error ? 0 : reading.value;
}

/* Reads the two counters alternately. Returns the last value, or 0 if the sequence ever fell. */
static int64_t read_alternately(const struct counter *a, const struct counter *b)
{
	int64_t last = 1;

	for (int i = 0; i < ALTERNATE_READS; i++) {
		int64_t value = read_counter(i % 2 ? b : a);

		if (value < last)
			return 0;
		last = value;
	}
	return last;
}

static bool may_be_same_counter(const struct counter *a, const struct counter *b)
{
	return !a->original && a->values[0] > 0 && a->values[0] <= b->values[0] &&
	       b->values[0] <= a->values[1] && a->values[1] <= b->values[1];
}

/* Leaves out shunt monitors and supplies, which never share a counter, and slow meters on a bus. */
static size_t list_candidate_counters(const struct inventory *inventory, struct counter **counters)
{
	size_t count = 0;

	FOR_EACH(meter, inventory->meters, inventory->meter_count)
		for (size_t i = 0;
		     i < (*meter)->channel_count && !(*meter)->bus && !(*meter)->simulated; i++)
			if ((*meter)->channels[i].method == METHOD_COUNTER &&
			    (*meter)->channels[i].scope != SCOPE_BOARD &&
			    (*meter)->channels[i].scope != SCOPE_SUPPLY)
				APPEND(*counters, count) = (struct counter){ *meter, i };
	return count;
}

void mirrors_find(struct inventory *inventory)
{
	AUTO_FREE struct counter *counters = NULL;
	size_t count = list_candidate_counters(inventory, &counters);
	bool found = false;

	for (int pass = 0; pass < 2 && count > 1; pass++)
		FOR_EACH(counter, counters, count)
			counter->values[pass] = read_counter(counter);
	FOR_EACH(copy, counters, count) {
		for (const struct counter *other = counters; other < copy && !copy->original;
		     other++)
			if (may_be_same_counter(other, copy) && read_alternately(other, copy))
				copy->original = other;
		found |= copy->original != NULL;
	}
	if (found)
		usleep(UPDATE_WAIT_US);
	FOR_EACH(copy, counters, count) {
		int64_t value = copy->original ? read_alternately(copy->original, copy) : 0;

		if (value)
			APPEND(inventory->mirrors, inventory->mirror_count) = (struct mirror){
				&copy->original->meter->channels[copy->original->channel],
				&copy->meter->channels[copy->channel], value > copy->values[0]
			};
	}
}
