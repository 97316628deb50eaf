// SPDX-License-Identifier: Apache-2.0
/* How a rail stands now, for those who ask instead of recording. */
#pragma once

#include "agent/core/gap.h"
#include "agent/core/power_window.h"

/* Zeroed, the rail was never read. */
struct gauge {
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

void gauge_set_sampled(struct gauge *gauge, bool sampled);
/* Gives true if a gap begins with this point. */
bool gauge_take(struct gauge *gauge, const struct point *point);
