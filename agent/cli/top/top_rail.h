// SPDX-License-Identifier: Apache-2.0
/* One rail of `top`, from points to watts. */
#pragma once

#include "agent/energy/power_window.h"
#include "agent/energy/rail_stats.h"
#include "agent/record/rails.h"

enum {
	TOP_HISTORY = 512
};

/* In a history: the time before the first reading. A gap is NAN. */
#define TOP_UNREAD (-1.0F)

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
	/* The last step that had a reading to show for it. */
	int64_t heard_ns;
	uint64_t gaps_at_reset;
	bool step_has_point, step_has_gap;
	/* Why it has no readings now, or NULL. */
	const char *trouble;
};

/* The caller frees it. */
struct top_rail *top_rail_new(const struct rail *rail);
void top_rail_take(struct top_rail *top, const struct point *point);
/* Adds what came since the last step to the histories. */
void top_rail_step(struct top_rail *top, int64_t time_ns);
/* Counts on from the last reading, so that no energy falls between the old count and the new. */
void top_rail_reset(struct top_rail *top);
