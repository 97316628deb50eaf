// SPDX-License-Identifier: Apache-2.0
/* Merges the events of all CPUs into time order, in a fixed amount of memory. */
#pragma once

#include "proto/read/sorter.h"

/* The most CPUs that Linux can be built for. */
#define MAX_TRACE_CPUS 8192

struct timeline_event {
	int64_t time_ns;
	/* Below MAX_TRACE_CPUS. */
	uint32_t cpu;
	/* The caller gives these two their meaning. */
	uint32_t kind;
	uint32_t value;
};

typedef void timeline_consumer(void *context, const struct timeline_event *event);

/*
 * Events of one time reach the consumer in the order in which they were added. `min_future_time`
 * may be NULL; see sorter_new().
 */
struct timeline *timeline_new(timeline_consumer *consume, sorter_min_time *min_future_time,
			      void *context);
void timeline_add(struct timeline *timeline, const struct timeline_event *event);
/* Passes the remaining events to the consumer, and frees the timeline. Logs any error. */
int timeline_finish(struct timeline *timeline);
