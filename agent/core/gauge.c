// SPDX-License-Identifier: Apache-2.0
#include "agent/core/gauge.h"

#include "base/clock.h"

#define WINDOW_NS NS_PER_S

static void drop_window(struct gauge *gauge)
{
	gauge->has_power = false;
	gauge->window_start_ns = 0;
}

void gauge_set_sampled(struct gauge *gauge, bool sampled)
{
	if (sampled != gauge->sampled) {
		drop_window(gauge);
		gauge->gap = GAP_NONE;
	}
	gauge->sampled = sampled;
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

	int64_t net_uj = (int64_t)(point->forward_uj - point->reverse_uj);
	int64_t window_ns = point->time_ns - gauge->window_start_ns;

	gauge->gap = GAP_NONE;
	gauge->forward_uj = point->forward_uj;
	gauge->reverse_uj = point->reverse_uj;
	if (gauge->window_start_ns && window_ns < WINDOW_NS)
		return gap_begins;
	gauge->has_power = gauge->window_start_ns;
	if (gauge->has_power)
		gauge->power_w =
			(double)(net_uj - gauge->window_start_uj) * 1e3 / (double)window_ns;
	gauge->window_start_ns = point->time_ns;
	gauge->window_start_uj = net_uj;
	return gap_begins;
}
