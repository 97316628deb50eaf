// SPDX-License-Identifier: Apache-2.0
/*
 * Reads a trace's samples as intervals from one sample to the next. Drops duplicate samples,
 * corrects for counter resets and marks gaps.
 */
#pragma once

#include "agent/energy/curve.h"
#include "proto/read/index.h"

struct walk_visitor {
	/* The interval's energies count from the rail's first sample, and never decrease. */
	void (*interval)(void *context, const struct trace_rail *rail,
			 const struct interval *interval);
	/* Optional. `fell` is true if the energy decreased and no gap explains why. */
	void (*sample)(void *context, const struct trace_rail *rail, int64_t time_ns, bool fell);
	/* Optional. Called after the rail's last interval. */
	void (*end)(void *context, const struct trace_rail *rail, const struct curve *curve);
};

/* Visits each rail's intervals in time order, with rails interleaved freely. Logs any error. */
int trace_walk(struct trace_index *index, const struct walk_visitor *visitor, void *context);

/* Returns true if the patterns of --rails select the rail, by its name or its alias. */
bool trace_rail_is_selected(const char *patterns, const struct rail_note *note, const char *name);
bool trace_rail_is_counter(const struct trace_rail *rail);
/* Returns the mean time between the rail's samples. */
int64_t trace_rail_period_ns(const struct trace_rail *rail);
/* Returns the resolution of the rail's meter, as the trace states it. */
struct stated_resolution trace_rail_resolution(const struct trace_rail *rail);
/* Returns the cause of the first gap that starts between the two times, or "reset" if none does. */
const char *trace_rail_gap_cause(const struct trace_rail *rail, int64_t from_ns, int64_t to_ns);
