// SPDX-License-Identifier: Apache-2.0
#include "proto/read/trace_clocks.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/order.h"
#include "base/text.h"

enum {
	MAX_READ_METHODS = 16,
	/* The deepest nesting of merged traces. It also ends a loop in a damaged trace. */
	MAX_DEPTH = 32,
};

struct stream_clock {
	uint64_t session_uuid, clock_uuid;
};

static void clock_note_free(void *element)
{
	struct clock_note *clock = element;

	FOR_EACH(way, clock->ways, clock->way_count)
		free((char *)way->name);
	free(clock->ways);
	free(clock->name);
	free(clock->syncs);
	free(clock->basis);
	free(clock);
}

void trace_clocks_done(struct trace_clocks *clocks)
{
	tdestroy(clocks->clock_tree, clock_note_free);
	tdestroy(clocks->stream_tree, free);
	free(clocks->all);
}

/* Both trees hold structs that start with their key. */
static int compare_by_uuid(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static struct clock_note *find_or_add_clock(struct trace_clocks *clocks, uint64_t uuid)
{
	struct clock_note key = { uuid },
			  *clock = tree_find(&clocks->clock_tree, &key, compare_by_uuid);

	if (!clock)
		APPEND(clocks->all, clocks->count) = clock =
			tree_add_copy(&clocks->clock_tree, &key, sizeof(key), compare_by_uuid);
	return clock;
}

static void store_clock_name_and_rate(struct clock_note *clock, const struct trace_event *event)
{
	struct tick_rate rate = { trace_event_real(event, ARG_TICKS_PER_SECOND),
				  (uint64_t)trace_event_integer(event, ARG_WRAP_TICKS),
				  trace_event_real(event, ARG_MAX_DRIFT_PPM) / 1e6 };

	clock->name = clock->name ?: trace_event_text(event, ARG_NAME);
	if (rate.hz >= 1e-3 && rate.hz <= 1e15 && rate.max_drift >= 0 && rate.max_drift <= 0.5)
		clock->rate = rate;
}

static void store_read_latency(struct clock_note *clock, const struct trace_event *event)
{
	AUTO_FREE char *name = trace_event_text(event, ARG_WAY);
	int64_t least_ns = trace_event_duration(event, ARG_LEAST_LATENCY_NS);
	int64_t greatest_ns = trace_event_duration(event, ARG_GREATEST_LATENCY_NS);

	/* Skip a read method that has not been used yet, and so has no latency. */
	if (!name || !greatest_ns || least_ns > greatest_ns)
		return;
	FOR_EACH(way, clock->ways, clock->way_count) {
		if (!text_equal(way->name, name))
			continue;
		way->least_latency_ns = MIN(way->least_latency_ns, least_ns);
		way->greatest_latency_ns = MAX(way->greatest_latency_ns, greatest_ns);
		return;
	}
	if (clock->way_count < MAX_READ_METHODS)
		APPEND(clock->ways, clock->way_count) =
			(struct clock_read_method){ xstrdup(name), least_ns, greatest_ns };
}

static void store_sync_point(struct clock_note *clock, const struct trace_event *event)
{
	PUSH(clock->syncs, clock->sync_count, clock->sync_capacity) = (struct sync_note){
		{ trace_event_integer(event, ARG_TICKS),
		  trace_event_integer(event, ARG_EARLIEST_NS),
		  trace_event_integer(event, ARG_LATEST_NS) },
		event->time_ns,
		trace_event_integer(event, ARG_STEP),
	};
}

static void store_clock_alignment(struct clock_note *clock, const struct trace_event *event)
{
	clock->basis = clock->basis ?: trace_event_text(event, ARG_BASIS) ?: xstrdup("");
	clock->onto = (uint64_t)trace_event_integer(event, ARG_ONTO_CLOCK_UUID);
	clock->alignment_ns =
		MAX(clock->alignment_ns, trace_event_duration(event, ARG_UNCERTAINTY_NS));
}

static void store_clock_of_stream(struct trace_clocks *clocks, uint64_t session_uuid,
				  uint64_t clock_uuid)
{
	struct stream_clock stream = { session_uuid, clock_uuid };

	if (trace_clocks_uuid_of_stream(clocks, session_uuid) == OWN_CLOCK)
		tree_add_copy(&clocks->stream_tree, &stream, sizeof(stream), compare_by_uuid);
}

void trace_clocks_add_event(struct trace_clocks *clocks, const struct trace_event *event)
{
	uint64_t uuid = (uint64_t)trace_event_integer(event, ARG_CLOCK_UUID);

	if (uuid == OWN_CLOCK)
		return;
	if (event->id == EVENT_SYNC)
		store_sync_point(find_or_add_clock(clocks, uuid), event);
	else if (event->id == EVENT_CLOCK)
		store_clock_name_and_rate(find_or_add_clock(clocks, uuid), event);
	else if (event->id == EVENT_CLOCK_READING)
		store_read_latency(find_or_add_clock(clocks, uuid), event);
	else if (event->id == EVENT_ALIGNMENT)
		store_clock_alignment(find_or_add_clock(clocks, uuid), event);
	else if (event->id == EVENT_STREAM_CLOCK)
		store_clock_of_stream(clocks,
				      (uint64_t)trace_event_integer(event, ARG_SESSION_UUID), uuid);
}

void trace_clocks_add_relay(struct trace_clocks *clocks, const struct relay_clock *relay)
{
	struct clock_note *clock = find_or_add_clock(clocks, RELAY_CLOCK(relay->machine));

	clock->name = clock->name ?: xasprintf("machine %" PRIu32, relay->machine);
	clock->relay = relay;
	clock->alignment_ns = relay_clock_uncertainty_ns(relay);
	if (clock->alignment_ns && !clock->basis)
		clock->basis = xstrdup("by the relay's clock sync");
}

static int compare_sync_points(const struct sync_point *a, const struct sync_point *b)
{
	int order = COMPARE(a->ticks, b->ticks) ?: COMPARE(a->earliest_ns, b->earliest_ns);

	return order ?: COMPARE(a->latest_ns, b->latest_ns);
}

static int compare_by_time(const void *first, const void *second)
{
	const struct sync_note *a = first, *b = second;

	return COMPARE(a->time_ns, b->time_ns) ?: compare_sync_points(&a->point, &b->point);
}

static int compare_by_name(const void *first, const void *second)
{
	const struct clock_note *a = *(void *const *)first, *b = *(void *const *)second;

	return strcmp(a->name ?: "", b->name ?: "") ?: compare_by_uuid(a, b);
}

void trace_clocks_finish(struct trace_clocks *clocks)
{
	SORT(clocks->all, clocks->count, compare_by_name);
	FOR_EACH(each, clocks->all, clocks->count) {
		struct clock_note *clock = *each;
		size_t kept = 0;

		SORT(clock->syncs, clock->sync_count, compare_by_time);
		FOR_EACH(sync, clock->syncs, clock->sync_count)
			if (!kept ||
			    compare_sync_points(&sync->point, &clock->syncs[kept - 1].point) != 0)
				clock->syncs[kept++] = *sync;
		clock->sync_count = kept;
	}
}

uint64_t trace_clocks_uuid_of_stream(const struct trace_clocks *clocks, uint64_t session_uuid)
{
	const struct stream_clock *stream =
		tree_find(&clocks->stream_tree, &session_uuid, compare_by_uuid);

	return stream ? stream->clock_uuid : OWN_CLOCK;
}

uint64_t trace_clocks_uuid_of_machine(const struct relay_clocks *relays, uint32_t machine)
{
	return relay_clocks_find(relays, machine) ? RELAY_CLOCK(machine) : OWN_CLOCK;
}

/* Lists the clock, the clock that it was aligned to, and so on. Returns their number. */
static size_t list_alignment_chain(const struct trace_clocks *clocks, uint64_t uuid,
				   const struct clock_note *chain[MAX_DEPTH])
{
	size_t count = 0;

	while (count < MAX_DEPTH &&
	       (chain[count] = tree_find(&clocks->clock_tree, &uuid, compare_by_uuid)))
		uuid = chain[count++]->onto;
	return count;
}

int64_t trace_clocks_uncertainty_between_ns(const struct trace_clocks *clocks, uint64_t a,
					    uint64_t b)
{
	const struct clock_note *from_a[MAX_DEPTH], *from_b[MAX_DEPTH];
	size_t a_count = list_alignment_chain(clocks, a, from_a),
	       b_count = list_alignment_chain(clocks, b, from_b);
	int64_t sum_ns = 0;

	/* A time shift that was applied to both clocks adds no error between them. */
	for (; a_count && b_count && from_a[a_count - 1] == from_b[b_count - 1]; b_count--)
		a_count--;
	while (a_count)
		sum_ns += from_a[--a_count]->alignment_ns;
	while (b_count)
		sum_ns += from_b[--b_count]->alignment_ns;
	return sum_ns;
}

size_t clock_note_steps(const struct clock_note *clock)
{
	size_t steps = 0;

	FOR_EACH(sync, clock->syncs, clock->sync_count)
		steps += sync->step;
	return steps;
}
