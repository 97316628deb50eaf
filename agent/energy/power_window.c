// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/power_window.h"

#include <math.h>

void power_window_restart(struct power_window *window)
{
	power_window_clear(window);
	window->known_ns = 0;
}

enum move power_window_add(struct power_window *window, const struct point *point, double uj)
{
	struct moves *moves = &window->moves;
	enum move move = MOVE_MEASURED;

	if (point->gap || !window->known_ns) {
		moves_restart(moves, point->time_ns);
		move = MOVE_START;
	} else if (point->time_ns <= window->known_ns) {
		return MOVE_PENDING;
	} else if (point->flags & POINT_MAY_LAG) {
		int64_t interval_ns = point->time_ns - moves->last_ns;

		move = moves_add(moves, point->time_ns, fabs(uj));
		if (move == MOVE_PENDING)
			return move;
		window->lag_ns = moves_in_steps(moves) ? interval_ns : 0;
	}
	if (move == MOVE_MEASURED) {
		window->uj += uj;
		window->ns += point->time_ns - window->known_ns;
	}
	window->known_ns = point->time_ns;
	return move;
}
