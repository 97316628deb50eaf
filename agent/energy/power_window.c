// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/power_window.h"

#include <math.h>

void power_window_restart(struct power_window *window)
{
	power_window_clear(window);
	window->known_ns = 0;
}

enum change_status power_window_add(struct power_window *window, const struct point *point,
				    double uj)
{
	struct change_history *changes = &window->changes;
	enum change_status change = CHANGE_MEASURED;

	if (point->gap || !window->known_ns) {
		change_history_restart(changes, point->time_ns);
		change = CHANGE_START;
	} else if (point->time_ns <= window->known_ns) {
		return CHANGE_PENDING;
	} else if (point->flags & POINT_MAY_LAG) {
		int64_t interval_ns = point->time_ns - changes->last_ns;

		change = change_history_add(changes, point->time_ns, fabs(uj));
		if (change == CHANGE_PENDING)
			return change;
		window->lag_ns = change_history_is_slow(changes) ? interval_ns : 0;
	}
	if (change == CHANGE_MEASURED) {
		window->uj += uj;
		window->ns += point->time_ns - window->known_ns;
	}
	window->known_ns = point->time_ns;
	return change;
}
