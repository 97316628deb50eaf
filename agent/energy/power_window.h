// SPDX-License-Identifier: Apache-2.0
/* A rail's recent mean power, live. A counter's is taken from one of its moves to another. */
#pragma once

#include "agent/energy/point.h"
#include "agent/energy/resolution.h"

/* Zeroed, it has had no point. */
struct power_window {
	/* What was measured since it was cleared. */
	double uj;
	int64_t ns;
	/* The time up to which the power is known, and how much earlier the energy may have come.
	 */
	int64_t known_ns, lag_ns;
	struct moves moves;
};

/* Takes a point, and the energy since the one before. Returns what that tells. */
enum move power_window_add(struct power_window *window, const struct point *point, double uj);
/* Forgets the last point too, as at a gap. */
void power_window_restart(struct power_window *window);

static inline void power_window_clear(struct power_window *window)
{
	window->uj = 0;
	window->ns = 0;
}

/* It must hold some time. */
static inline double power_window_watts(const struct power_window *window)
{
	return window->uj * 1e3 / (double)window->ns;
}
