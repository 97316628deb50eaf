// SPDX-License-Identifier: Apache-2.0
/* A trace's samples as intervals, with repeats dropped, resets removed and gaps marked. */
#pragma once

#include "agent/analysis/trace/index.h"

/* From one sample of a rail to the next. Its first sample comes as an interval of no length. */
struct interval {
	const struct trace_rail *rail;
	int64_t start_ns, end_ns;
	/* Since the rail's first sample. They never fall. */
	uint64_t start_uj, end_uj;
	/* Nothing is known of when within it the energy flowed, and some may be missing. */
	bool gap;
	/* A gap that no event explains: the trace's energy fell. */
	bool fell;
};

typedef void interval_consumer(void *context, const struct interval *interval);

/* Each rail's intervals come in time order, but not those of different rails. Logs any error. */
int trace_walk(struct trace_index *index, interval_consumer *consume, void *context);

/* The energy at a time within the interval, if the power was even. */
static inline double interval_uj_at(const struct interval *interval, int64_t time_ns)
{
	if (time_ns >= interval->end_ns)
		return (double)interval->end_uj;
	return (double)interval->start_uj + (double)(interval->end_uj - interval->start_uj) *
						    (double)(time_ns - interval->start_ns) /
						    (double)(interval->end_ns - interval->start_ns);
}

/* It must have a length. */
static inline double interval_watts(const struct interval *interval)
{
	return (double)(interval->end_uj - interval->start_uj) * 1e3 /
	       (double)(interval->end_ns - interval->start_ns);
}
