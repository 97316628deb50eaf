// SPDX-License-Identifier: Apache-2.0
/* A rail's live mean power. For a counter, it is measured from one change of value to another. */
#pragma once

#include "agent/energy/point.h"
#include "agent/energy/resolution.h"

/* Sums energy and time for a mean power. Zero it to initialize it. */
struct power_window {
	/* The energy and time measured since the window was cleared. */
	double uj;
	int64_t ns;
	/* Power is known up to `known_ns`. A slow counter may report energy up to `lag_ns` late. */
	int64_t known_ns, lag_ns;
	struct change_history changes;
};

/* Adds a point. `uj` is the energy since the previous point. */
enum change_status power_window_add(struct power_window *window, const struct point *point,
				    double uj);
/* Clears the window and also forgets the last point, as needed after a gap. */
void power_window_restart(struct power_window *window);

static inline void power_window_clear(struct power_window *window)
{
	window->uj = 0;
	window->ns = 0;
}

/* Returns the mean power. The window's `ns` must not be 0. */
static inline double power_window_watts(const struct power_window *window)
{
	return window->uj * 1e3 / (double)window->ns;
}
