// SPDX-License-Identifier: Apache-2.0
/* A rail's current state, as shown by `status`, `top` and the metrics. */
#pragma once

#include "agent/energy/gap.h"
#include "agent/energy/power_window.h"

/* A zeroed struct describes a rail that was never read. */
struct rail_status {
	bool sampled;
	/* The cause of the current gap, or GAP_NONE. */
	enum gap_cause gap;
	uint64_t gaps;
	/* The energy measured since the program started. */
	uint64_t forward_uj, reverse_uj;

	/* The mean power over the last complete window. Reverse flow is negative. */
	bool has_power;
	double power_w;
	struct power_window window;
	/* The energy totals at the last point that was added to the window. */
	struct energy_sum window_forward, window_reverse;
};

void rail_status_set_sampled(struct rail_status *status, bool sampled);
/* Returns true if a gap begins with this point. */
bool rail_status_update(struct rail_status *status, const struct point *point);
