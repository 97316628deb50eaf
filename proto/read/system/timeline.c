// SPDX-License-Identifier: Apache-2.0
#include "proto/read/system/timeline.h"

#include "base/alloc.h"

/* Events pass through the sorter as samples, whose energy is a count that keeps ties in order. */
struct timeline {
	struct sorter *sorter;
	uint64_t count;
	timeline_consumer *consume;
	sorter_min_time *min_future_time;
	void *context;
};

static void pass_event_to_consumer(void *context, const struct sample *sample)
{
	const struct timeline *timeline = context;
	uint64_t cpu_and_kind = sample->offset;

	timeline->consume(timeline->context,
			  &(struct timeline_event){
				  sample->time_ns, (uint32_t)(cpu_and_kind % MAX_TRACE_CPUS),
				  (uint32_t)(cpu_and_kind / MAX_TRACE_CPUS), sample->energy_fj });
}

static int64_t ask_min_future_time(void *context)
{
	const struct timeline *timeline = context;

	return timeline->min_future_time(timeline->context);
}

struct timeline *timeline_new(timeline_consumer *consume, sorter_min_time *min_future_time,
			      void *context)
{
	struct timeline *timeline = xcalloc(1, sizeof(*timeline));

	*timeline = (struct timeline){ NULL, 0, consume, min_future_time, context };
	timeline->sorter = sorter_new(pass_event_to_consumer,
				      min_future_time ? ask_min_future_time : NULL, timeline);
	return timeline;
}

void timeline_add(struct timeline *timeline, const struct timeline_event *event)
{
	uint64_t cpu_and_kind = (uint64_t)event->kind * MAX_TRACE_CPUS + event->cpu;

	sorter_add(timeline->sorter, &(struct sample){ event->time_ns, timeline->count++,
						       event->value, .offset = cpu_and_kind });
}

int timeline_finish(struct timeline *timeline)
{
	int error = sorter_finish(timeline->sorter);

	free(timeline);
	return error;
}
