// SPDX-License-Identifier: Apache-2.0
/* The power, energy and history of one rail in `top`. A step is one update of the screen. */
#pragma once

#include "agent/energy/power_window.h"
#include "agent/energy/rail_stats.h"
#include "agent/record/rails.h"

enum {
	TOP_HISTORY = 512
};

/* A history entry from before the first reading. An entry in a gap is NAN. */
#define TOP_UNREAD (-1.0F)

/* The energy that flows through a rail in one direction. */
struct top_flow {
	/* Since the last reset. */
	struct rail_stats stats;
	struct power_window window;
	/* NAN in a gap, and before two readings. */
	double watts;
	/* The mean watts of each step, newest first. */
	float history[TOP_HISTORY];
};

struct top_rail {
	const struct rail *rail;
	struct top_flow forward, reverse;
	int64_t period_ns;
	/* The time of the last step that had a reading. */
	int64_t last_reading_ns;
	uint64_t gaps_at_reset;
	bool step_has_point, step_has_gap;
	/* Why the rail has no readings now, or NULL. */
	const char *gap_cause;
};

/* The caller frees it. */
struct top_rail *top_rail_new(const struct rail *rail);
void top_rail_add_point(struct top_rail *top, const struct point *point);
/* Ends a step: appends the mean power since the previous step to the histories. */
void top_rail_step(struct top_rail *top, int64_t time_ns);
/* Restarts the statistics from the last reading, so that no energy is lost at the reset. */
void top_rail_reset(struct top_rail *top);
