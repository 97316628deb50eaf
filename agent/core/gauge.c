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

	double net_uj = (double)(int64_t)(point->forward_uj - gauge->forward_uj -
					  (point->reverse_uj - gauge->reverse_uj)) +
			((double)point->forward_fj - gauge->forward_fj - point->reverse_fj +
			 gauge->reverse_fj) *
				(1.0 / FJ_PER_UJ);

	gauge->gap = GAP_NONE;
	gauge->forward_uj = point->forward_uj;
	gauge->reverse_uj = point->reverse_uj;
	gauge->forward_fj = point->forward_fj;
	gauge->reverse_fj = point->reverse_fj;
	power_window_add(&gauge->window, point, net_uj);
	if (gauge->window.ns >= WINDOW_NS) {
		gauge->has_power = true;
		gauge->power_w = power_window_watts(&gauge->window);
		power_window_clear(&gauge->window);
	}
	return gap_begins;
}
