// SPDX-License-Identifier: Apache-2.0
/* What a meter_session reports to the main loop, apart from the points themselves. */
#pragma once

#include "agent/clock/clock_events.h"
#include "base/alloc.h"
#include "base/warnings.h"

#define MAX_PENDING_SYNCS 8

/* The timing of a meter's latest capture. */
struct capture_info {
	/* The time between scans, or 0 if unknown. */
	int64_t period_ns;
	/*
	 * The clock that timestamps the scans. Its uuid is 0 if that is our clock. It has no name.
	 */
	struct foreign_clock clock;
	struct clock_read_method way;
};

/* The begin of a logic input's region or, if `end_ns` is not 0, its end. */
struct input_edge {
	uint8_t input;
	int64_t begin_ns, end_ns;
};

struct meter_events {
	struct warnings warnings;
	/* Settings that a killed process had left changed were restored. */
	bool restored;
	/* The meter's update period with the new settings, or 0 if it was not read. */
	int64_t update_ns;
	struct capture_info capture_info;
	struct {
		struct sync_point point;
		bool step;
	} syncs[MAX_PENDING_SYNCS];
	size_t sync_count;
	/* Scans whose energy was counted, but whose points did not fit in the ring. */
	uint64_t dropped_scans;
	struct input_edge *edges;
	size_t edge_count;
	/* Regions that were left out, because their input changed too often. */
	uint64_t lost_regions;
};

static inline void meter_events_done(struct meter_events *events)
{
	warnings_done(&events->warnings);
	free(events->edges);
}
