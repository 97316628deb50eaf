// SPDX-License-Identifier: Apache-2.0
/* How a rail stands now, for those who ask instead of recording. */
#pragma once

#include "agent/energy/gap.h"
#include "agent/energy/power_window.h"

/* Zeroed, the rail was never read. */
struct rail_status {
	bool sampled;
	/* The gap that it is in. */
	enum gap_cause gap;
	uint64_t gaps;
	/* All that flowed while the rail was sampled, since the program started. */
	uint64_t forward_uj, reverse_uj;

	/* The mean over the last whole window. Reverse flow is negative. */
	bool has_power;
	double power_w;
	struct power_window window;
	/* The totals at the last point that the window had. */
	struct energy_sum window_forward, window_reverse;
};

void rail_status_set_sampled(struct rail_status *status, bool sampled);
/* Gives true if a gap begins with this point. */
bool rail_status_take(struct rail_status *status, const struct point *point);
