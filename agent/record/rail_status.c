// SPDX-License-Identifier: Apache-2.0
#include "agent/record/rail_status.h"

#include "base/clock.h"

#define WINDOW_NS NS_PER_S

static void reset_power_window(struct rail_status *status)
{
	status->has_power = false;
	power_window_restart(&status->window);
}

void rail_status_set_sampled(struct rail_status *status, bool sampled)
{
	if (sampled != status->sampled) {
		reset_power_window(status);
		status->gap = GAP_NONE;
	}
	status->sampled = sampled;
}

static void update_power(struct rail_status *status, const struct point *point)
{
	double forward_uj = energy_sum_advance(&status->window_forward, point_forward(point));
	double reverse_uj = energy_sum_advance(&status->window_reverse, point_reverse(point));

	power_window_add(&status->window, point, forward_uj - reverse_uj);
	if (status->window.ns < WINDOW_NS)
		return;
	status->has_power = true;
	status->power_w = power_window_watts(&status->window);
	power_window_clear(&status->window);
}

bool rail_status_update(struct rail_status *status, const struct point *point)
{
	bool gap_begins = point->gap && !status->gap && status->sampled;

	status->gaps += gap_begins;
	if (point->gap)
		reset_power_window(status);
	if (point->flags & POINT_GAP_START) {
		status->gap = point->gap;
		return gap_begins;
	}

	status->gap = GAP_NONE;
	status->forward_uj = point->forward_uj;
	status->reverse_uj = point->reverse_uj;
	/*
	 * Points inside a window can be skipped, unless the counter may lag behind its timestamps.
	 */
	if (point->flags & POINT_MAY_LAG || !status->window.known_ns ||
	    point->time_ns - status->window.known_ns >= WINDOW_NS)
		update_power(status, point);
	return gap_begins;
}
