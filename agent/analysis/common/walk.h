// SPDX-License-Identifier: Apache-2.0
/* A trace's samples as intervals, with repeats dropped, resets removed and gaps marked. */
#pragma once

#include "agent/energy/curve.h"
#include "proto/read/index.h"

struct walk_visitor {
	/* Its energies count from the rail's first sample, and never fall. */
	void (*interval)(void *context, const struct trace_rail *rail,
			 const struct interval *interval);
	/* Optional. With `fell`, the energy fell before this sample, and no event explains it. */
	void (*sample)(void *context, const struct trace_rail *rail, int64_t time_ns, bool fell);
	/* Optional. Comes after the rail's last interval. */
	void (*end)(void *context, const struct trace_rail *rail, const struct curve *curve);
};

/* Each rail's intervals come in time order, but not those of different rails. Logs any error. */
int trace_walk(struct trace_index *index, const struct walk_visitor *visitor, void *context);

bool trace_rail_is_counter(const struct trace_rail *rail);
/* Returns the mean time between the rail's samples. */
int64_t trace_rail_period_ns(const struct trace_rail *rail);
/* What the trace says of the rail's meter. */
struct stated_resolution trace_rail_resolution(const struct trace_rail *rail);
/* The cause of the first gap that starts between those times, where there must be one. */
const char *trace_rail_gap_cause(const struct trace_rail *rail, int64_t from_ns, int64_t to_ns);
