// SPDX-License-Identifier: Apache-2.0
/* The usual time between events that come at irregular intervals, to tell when one is overdue. */
#pragma once

#include <stdbool.h>
#include <sys/param.h>

#include "base/clock.h"

#define MIN_PAUSE_NS (2 * NS_PER_S)
#define PAUSE_INTERVALS 5

/* A zeroed one has seen no interval. */
struct pace {
	/* The longest of the recent intervals, and their mean. */
	int64_t long_ns, mean_ns;
};

/* Returns the longest interval that is not a pause. The first interval is never one. */
static inline int64_t pace_pause_threshold_ns(const struct pace *pace)
{
	return pace->long_ns ? MAX(MIN_PAUSE_NS, PAUSE_INTERVALS * pace->long_ns) : NEVER;
}

/* Returns whether the interval is a pause. Pauses that keep coming become the new pace. */
static inline bool pace_add_interval(struct pace *pace, int64_t interval_ns)
{
	int64_t limit_ns = pace_pause_threshold_ns(pace), counted_ns = MIN(interval_ns, limit_ns);

	pace->long_ns = MAX(counted_ns, pace->long_ns - pace->long_ns / 8);
	pace->mean_ns += (counted_ns - pace->mean_ns) / (pace->mean_ns ? 8 : 1);
	return interval_ns > limit_ns;
}
