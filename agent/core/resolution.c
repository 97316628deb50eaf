// SPDX-License-Identifier: Apache-2.0
#include "agent/core/resolution.h"

#include <sys/param.h>

#include "base/clock.h"

#define KEEPING_UP_MOVES 4
#define SHORT_STILLS 2
/* Until its samples show more, a counter is given this long to move. Many move once a second. */
#define FIRST_WAIT_NS (1200 * NS_PER_MS)
#define FROZEN_UPDATES 3

void moves_restart(struct moves *moves, int64_t time_ns)
{
	moves->last_ns = moves->moved_ns = time_ns;
	moves->has_moved = moves->last_after_still = false;
	moves->stills = moves->in_a_row = 0;
}

static enum move add_still(struct moves *moves)
{
	int64_t still_ns = moves->last_ns - moves->moved_ns;

	if (moves->last_after_still && (!moves->lone_uj || moves->last_uj < moves->lone_uj))
		moves->lone_uj = moves->last_uj;
	/* After several moves in a row, it may just have stopped. */
	moves->stood |= !moves->stills && moves->in_a_row < 2;
	moves->stills += moves->stills <= SHORT_STILLS;
	moves->in_a_row = 0;
	if (!moves->kept_up || moves->stills > SHORT_STILLS)
		moves->longest_still_ns = MAX(moves->longest_still_ns, still_ns);
	if (still_ns < FIRST_WAIT_NS || (moves->periods && still_ns / 2 < moves_update_ns(moves)))
		return MOVE_PENDING;
	return MOVE_MEASURED;
}

enum move moves_add(struct moves *moves, int64_t time_ns, double uj)
{
	int64_t period_ns = time_ns - moves->moved_ns, still_ns = moves->last_ns - moves->moved_ns;
	/* After a long wait, the time before this move was already reported as 0 W. */
	bool measured =
		moves->has_moved && (still_ns < FIRST_WAIT_NS ||
				     (moves->periods && still_ns / 2 < moves_update_ns(moves)));

	moves->last_ns = time_ns;
	if (!uj)
		return add_still(moves);
	if (moves->has_moved) {
		moves->periods++;
		moves->sum_ns += period_ns;
		moves->longest_ns = MAX(moves->longest_ns, period_ns);
		if (moves->stills && moves->stills <= SHORT_STILLS)
			moves->longest_short_ns = MAX(moves->longest_short_ns, period_ns);
	}
	moves->stood |= moves->stills;
	moves->kept_up |= ++moves->in_a_row >= KEEPING_UP_MOVES;
	moves->last_uj = uj;
	moves->last_after_still = moves->stills;
	moves->stills = 0;
	moves->has_moved = true;
	moves->moved_ns = time_ns;
	return measured ? MOVE_MEASURED : MOVE_START;
}

int64_t moves_update_ns(const struct moves *moves)
{
	if (moves->kept_up || !moves->stood)
		return moves->longest_short_ns;
	if (!moves->periods)
		return moves->longest_still_ns;
	/* The longest may be a freeze. */
	if (moves->periods > 1)
		return (moves->sum_ns - moves->longest_ns) / (int64_t)(moves->periods - 1);
	return moves->sum_ns;
}

int64_t moves_frozen_ns(const struct moves *moves)
{
	int64_t still_ns = moves->longest_still_ns;

	return (moves->kept_up || moves->stood) && still_ns >= FROZEN_NS &&
			       still_ns / FROZEN_UPDATES > moves_update_ns(moves)
		       ? still_ns
		       : 0;
}
