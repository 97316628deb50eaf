// SPDX-License-Identifier: Apache-2.0
/* The power, energy and history of one rail in `top`. A frame is one update of the screen. */
#pragma once

#include "agent/energy/power_window.h"
#include "agent/energy/rail_stats.h"
#include "agent/record/rails.h"

enum {
	TOP_HISTORY = 512
};

/* A history entry from before the first reading. An entry in a gap is NAN. */
#define TOP_NO_READING_YET (-1.0F)

/* The energy that flows through a rail in one direction. */
struct top_direction {
	/* The energy and power statistics since the user last reset them. */
	struct rail_stats stats;
	struct power_window window;
	/* The latest mean power. NAN during a gap, and until there are two readings. */
	double watts;
	/* The mean watts of each screen update, newest first. */
	float history[TOP_HISTORY];
};

struct top_rail {
	const struct rail *rail;
	struct top_direction forward, reverse;
	int64_t period_ns;
	/* The time of the last screen update that had a new reading. */
	int64_t last_reading_ns;
	uint64_t gaps_at_reset;
	bool frame_has_point, frame_has_gap;
	/* Why the rail has no readings now, or NULL. */
	const char *gap_cause;
};

/* The caller frees it. */
struct top_rail *top_rail_new(const struct rail *rail);
void top_rail_add_point(struct top_rail *top, const struct point *point);
/* Appends the mean power since the previous screen update to the rail's history. */
void top_rail_end_frame(struct top_rail *top, int64_t time_ns);
/* Restarts the statistics from the last reading, so that no energy is lost at the reset. */
void top_rail_reset_stats(struct top_rail *top);
