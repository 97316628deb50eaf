// SPDX-License-Identifier: Apache-2.0
#include "agent/core/gauge.h"

#include "base/clock.h"

#define WINDOW_NS NS_PER_S

static void drop_window(struct gauge *gauge)
{
	gauge->has_power = false;
	power_window_restart(&gauge->window);
}

void gauge_set_sampled(struct gauge *gauge, bool sampled)
{
	if (sampled != gauge->sampled) {
		drop_window(gauge);
		gauge->gap = GAP_NONE;
	}
	gauge->sampled = sampled;
}

static void measure(struct gauge *gauge, const struct point *point)
{
	double forward_uj = energy_sum_advance(&gauge->window_forward, point_forward(point));
	double reverse_uj = energy_sum_advance(&gauge->window_reverse, point_reverse(point));

	power_window_add(&gauge->window, point, forward_uj - reverse_uj);
	if (gauge->window.ns < WINDOW_NS)
		return;
	gauge->has_power = true;
	gauge->power_w = power_window_watts(&gauge->window);
	power_window_clear(&gauge->window);
}

bool gauge_take(struct gauge *gauge, const struct point *point)
{
	bool gap_begins = point->gap && !gauge->gap && gauge->sampled;

	gauge->gaps += gap_begins;
	if (point->gap)
		drop_window(gauge);
	if (point->flags & POINT_NOTICE) {
		gauge->gap = point->gap;
		return gap_begins;
	}

	gauge->gap = GAP_NONE;
	gauge->forward_uj = point->forward_uj;
	gauge->reverse_uj = point->reverse_uj;
	/* Only for a counter that may lag do the points within a window matter. */
	if (point->flags & POINT_MAY_LAG || !gauge->window.known_ns ||
	    point->time_ns - gauge->window.known_ns >= WINDOW_NS)
		measure(gauge, point);
	return gap_begins;
}
