// SPDX-License-Identifier: Apache-2.0
/*
 * Equal rises prove nothing, since two parts may carry equal loads. But only two views of one
 * counter, read in turn, give values that never fall.
 */
#include "hal/backends/mirrors.h"

#include "base/clock.h"

#define READS_IN_TURN 6
/* RAPL moves every millisecond. */
#define MOVE_WAIT_US 2000

struct counter {
	struct meter *meter;
	size_t channel;
	/* From two passes over all counters. */
	int64_t values[2];
	const struct counter *original;
};

/* Returns 0 if it cannot be read. */
static int64_t read_counter(const struct counter *counter)
{
	struct meter *meter = counter->meter;
	struct reading reading = {};
	int64_t now = now_ns();
	int error = (meter->ops->refresh ? meter->ops->refresh(meter, now) : 0)
			    ?: meter->ops->read(meter, counter->channel, now, &reading);

	return error ? 0 : reading.value;
}

/* Returns the last value, or 0 if one fell. */
static int64_t read_in_turn(const struct counter *a, const struct counter *b)
{
	int64_t last = 1;

	for (int i = 0; i < READS_IN_TURN; i++) {
		int64_t value = read_counter(i % 2 ? b : a);

		if (value < last)
			return 0;
		last = value;
	}
	return last;
}

static bool may_mirror(const struct counter *a, const struct counter *b)
{
	return !a->original && a->values[0] > 0 && a->values[0] <= b->values[0] &&
	       b->values[0] <= a->values[1] && a->values[1] <= b->values[1];
}

static const struct channel *channel_of(const struct counter *counter)
{
	return &counter->meter->channels[counter->channel];
}

/* Each shunt monitor has a counter of its own, and a read over a bus is slow. */
static size_t list_counters(const struct inventory *inventory, struct counter **counters)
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
	size_t count = list_counters(inventory, &counters);
	bool found = false;

	for (int pass = 0; pass < 2 && count > 1; pass++)
		FOR_EACH(counter, counters, count)
			counter->values[pass] = read_counter(counter);
	FOR_EACH(copy, counters, count) {
		for (const struct counter *other = counters; other < copy && !copy->original;
		     other++)
			if (may_mirror(other, copy) && read_in_turn(other, copy))
				copy->original = other;
		found |= copy->original != NULL;
	}
	if (found)
		usleep(MOVE_WAIT_US);
	FOR_EACH(copy, counters, count) {
		int64_t value = copy->original ? read_in_turn(copy->original, copy) : 0;

		if (value)
			APPEND(inventory->mirrors, inventory->mirror_count) =
				(struct mirror){ channel_of(copy->original), channel_of(copy),
						 value > copy->values[0] };
	}
}
