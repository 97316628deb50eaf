// SPDX-License-Identifier: Apache-2.0
/*
 * Finds the update period of a meter that reports power, from how long it repeats each value. Many
 * update far less often than their driver says. A battery may do so only every 30 s.
 */
#pragma once

#include "agent/analysis/common/walk.h"

/* A hold is a run of intervals with the same power. Zero this to start. */
struct held_power {
	/* The last interval's power, and that of the last two holds, latest first. */
	double watts, held_w[2];
	bool is_holding;
	/* `changes` counts intervals, and `returns` the holds that equal the one before last. */
	uint64_t changes, holds, returns;
	/* When the first and the last hold ended, and the shortest time between two such ends. */
	int64_t first_end_ns, last_end_ns, shortest_ns;
};

void held_power_add(struct held_power *held, const struct trace_rail *rail,
		    const struct interval *interval);
/* Returns 0 for a counter, or if the values show no longer period than the meter states. */
int64_t held_power_period_ns(const struct held_power *held, const struct trace_rail *rail);
