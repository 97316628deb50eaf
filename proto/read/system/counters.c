// SPDX-License-Identifier: Apache-2.0
#include "proto/read/system/counters.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/order.h"

#define MAX_COUNTERS 65536
/* Of all counters together. Beyond this, every second reading is dropped. */
#define MAX_READINGS (1 << 20)

struct growing_counter {
	struct trace_counter counter;
	size_t capacity;
	/* The latest value in the trace, and the time of the reading that it came with. */
	struct counter_reading latest;
};

struct collector {
	const struct trace_index *index;
	void *tree;
	struct growing_counter **all;
	size_t count, capacity, stored_readings;
	/* The sequence of the first `counter` event. Other recordings have other sequences. */
	uint32_t machine, sequence;
	/* The `counter` events since the last `counters_read`. */
	int64_t event_count;
	/* Only one reading in 2^thinning is kept, and the last. */
	unsigned thinning;
	uint64_t reading_number;
	bool last_is_provisional;
	int64_t first_ns, last_ns;
	bool has_incomplete_reading;
};

static int compare_counters(const void *a, const void *b)
{
	const struct trace_counter *x = a, *y = b;

	return COMPARE(x->kind, y->kind) ?: strcmp(x->name, y->name);
}

static void take_value(struct collector *collector, const struct trace_event *event)
{
	AUTO_FREE char *kind = trace_event_text(event, ARG_KIND);
	AUTO_FREE char *name = trace_event_text(event, ARG_NAME);
	struct trace_counter key = { counter_kind_from_name(kind), name };
	double value = trace_event_real(event, ARG_VALUE);

	collector->event_count++;
	if (key.kind == COUNTER_KIND_COUNT || !name || !(fabs(value) < 1e30))
		return;

	struct growing_counter *found = tree_find(&collector->tree, &key, compare_counters);

	if (!found && collector->count < MAX_COUNTERS) {
		found = xcalloc(1, sizeof(*found));
		found->counter = (struct trace_counter){ key.kind, xstrdup(name),
							 trace_event_text(event, ARG_DETAIL) };
		tree_add(&collector->tree, found, compare_counters);
		PUSH(collector->all, collector->count, collector->capacity) = found;
	}
	if (!found)
		return;
	found->counter.cpus =
		MAX(found->counter.cpus, (uint16_t)trace_event_integer(event, ARG_CPUS));
	found->latest = (struct counter_reading){ event->time_ns,
						  counter_kinds[key.kind].is_gauge
							  ? value
							  : fmax(value, found->latest.value) };
}

/* Keeps each counter's first and last readings, and every second one between them. */
static void thin_readings(struct collector *collector)
{
	collector->thinning = MIN(collector->thinning + 1, 63);
	collector->stored_readings = 0;
	FOR_EACH(growing, collector->all, collector->count) {
		struct trace_counter *counter = &(*growing)->counter;
		size_t kept = 0;

		for (size_t i = 0; i < counter->reading_count; i++)
			if (i % 2 == 0 || i + 1 == counter->reading_count)
				counter->readings[kept++] = counter->readings[i];
		collector->stored_readings += counter->reading_count = kept;
	}
}

static void add_reading(struct collector *collector, struct growing_counter *growing,
			int64_t time_ns, double value)
{
	struct trace_counter *counter = &growing->counter;

	if (counter->reading_count &&
	    counter->readings[counter->reading_count - 1].time_ns >= time_ns)
		return;
	PUSH(counter->readings, counter->reading_count, growing->capacity) =
		(struct counter_reading){ time_ns, value };
	collector->stored_readings++;
}

/* A reading leaves out the cumulative counters that have not changed. */
static void finish_reading(struct collector *collector, const struct trace_event *event)
{
	bool is_whole = collector->event_count == trace_event_integer(event, ARG_COUNT);

	collector->event_count = 0;
	if (event->time_ns <= collector->last_ns)
		return;
	FOR_EACH(growing, collector->all, collector->count) {
		struct trace_counter *counter = &(*growing)->counter;

		if ((*growing)->latest.time_ns != event->time_ns &&
		    (!is_whole || counter_kinds[counter->kind].is_gauge))
			continue;
		if (collector->last_is_provisional && counter->reading_count > 1 &&
		    counter->readings[counter->reading_count - 1].time_ns == collector->last_ns) {
			counter->reading_count--;
			collector->stored_readings--;
		}
		/* Before its device was there, it counted nothing. */
		if (!counter->reading_count && collector->first_ns &&
		    !collector->has_incomplete_reading && !counter_kinds[counter->kind].is_gauge) {
			add_reading(collector, *growing, collector->first_ns, 0);
			add_reading(collector, *growing, collector->last_ns, 0);
		}
		add_reading(collector, *growing, event->time_ns, (*growing)->latest.value);
	}
	collector->has_incomplete_reading |= !is_whole;
	collector->first_ns = collector->first_ns ?: event->time_ns;
	collector->last_ns = event->time_ns;
	collector->last_is_provisional =
		collector->reading_number++ % (UINT64_C(1) << collector->thinning);
	if (collector->stored_readings > MAX_READINGS)
		thin_readings(collector);
}

static void take_packet(void *context, const struct packet *packet)
{
	struct collector *collector = context;
	struct trace_event event;

	if ((collector->count &&
	     (packet->machine != collector->machine || packet->sequence != collector->sequence)) ||
	    !trace_event_open(&event, packet))
		return;
	trace_event_shift_times(&event,
				relay_clocks_offset_ns(&collector->index->relays, packet->machine));
	collector->machine = packet->machine;
	collector->sequence = packet->sequence;
	if (event.id == EVENT_COUNTER)
		take_value(collector, &event);
	else if (event.id == EVENT_COUNTERS_READ)
		finish_reading(collector, &event);
	trace_event_done(&event);
}

static void counter_done(struct trace_counter *counter)
{
	free(counter->name);
	free(counter->detail);
	free(counter->readings);
}

int trace_counters_read(struct trace_counters *counters, struct trace_index *index)
{
	struct collector collector = { index };
	int error = trace_index_packets(index, take_packet, &collector);

	*counters = (struct trace_counters){ xcalloc(collector.count + 1, sizeof(*counters->all)) };
	FOR_EACH(growing, collector.all, collector.count) {
		if ((*growing)->counter.reading_count)
			counters->all[counters->count++] = (*growing)->counter;
		else
			counter_done(&(*growing)->counter);
	}
	tdestroy(collector.tree, free);
	free(collector.all);
	SORT(counters->all, counters->count, compare_counters);
	return error;
}

void trace_counters_done(struct trace_counters *counters)
{
	FOR_EACH(counter, counters->all, counters->count)
		counter_done(counter);
	free(counters->all);
	*counters = (struct trace_counters){};
}

const struct trace_counter *trace_counters_find(const struct trace_counters *counters,
						enum counter_kind kind, const char *name)
{
	struct trace_counter key = { kind, (char *)name };

	return counters->count ? bsearch(&key, counters->all, counters->count, sizeof(key),
					 compare_counters)
			       : NULL;
}

double trace_counter_mean(const struct trace_counter *counter, int64_t start_ns, int64_t end_ns)
{
	const struct counter_reading *readings = counter->readings;
	size_t count = counter->reading_count;
	size_t first = COUNT_WHILE(i, count, readings[i].time_ns <= start_ns);
	double sum = 0, covered_s = 0;

	for (size_t i = MAX(first, 1); i < count && readings[i - 1].time_ns < end_ns; i++) {
		const struct counter_reading *before = &readings[i - 1], *after = &readings[i];
		int64_t from_ns = MAX(start_ns, before->time_ns),
			to_ns = MIN(end_ns, after->time_ns);
		double seconds = seconds_from_ns(to_ns - from_ns);
		double slope = (after->value - before->value) /
			       seconds_from_ns(after->time_ns - before->time_ns);
		double middle = before->value +
				slope * (seconds_from_ns(from_ns - before->time_ns) + seconds / 2);

		sum += seconds * (counter_kinds[counter->kind].is_gauge ? middle : slope);
		covered_s += seconds;
	}
	return covered_s > 0 ? sum / covered_s : NAN;
}
