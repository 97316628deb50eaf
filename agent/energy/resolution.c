// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/resolution.h"

#include <sys/param.h>

#include "base/clock.h"

#define KEEPING_UP_MOVES 4
/* A skip is this many samples at most. After a long run of moves it is a dip in the power. */
#define SKIP_SAMPLES 2
#define LONG_RUN_MOVES 32
/* A sample this many times later than usual stands for several. */
#define LATE_SAMPLE 8
/* Until its samples show more, a counter is given this long to move. Many move once a second. */
#define FIRST_WAIT_NS (1200 * NS_PER_MS)
#define FROZEN_UPDATES 3

void moves_restart(struct moves *moves, int64_t time_ns)
{
	moves->last_ns = moves->moved_ns = time_ns;
	moves->has_moved = moves->last_after_still = moves->skipped = false;
	moves->stills = moves->in_a_row = 0;
}

/* Whether the counter has stood still for no longer than an update may take. */
static bool is_waiting(const struct moves *moves)
{
	int64_t still_ns = moves->last_ns - moves->moved_ns;

	return still_ns < FIRST_WAIT_NS ||
	       (moves->periods && still_ns / 2 < moves_update_ns(moves));
}

static void add_still(struct moves *moves, bool late)
{
	if (moves->last_after_still && (!moves->lone_uj || moves->last_uj < moves->lone_uj))
		moves->lone_uj = moves->last_uj;
	if (!moves->stills) {
		/* After several moves in a row, it may just have stopped. */
		moves->stood |= moves->in_a_row < 2;
		moves->skipped = moves->in_a_row < LONG_RUN_MOVES;
	}
	moves->stills += moves->stills <= SKIP_SAMPLES;
	moves->in_a_row = 0;

	bool is_long = late || moves->stills > SKIP_SAMPLES;

	moves->skipped &= !is_long;
	if (!moves->kept_up || is_long)
		moves->longest_still_ns =
			MAX(moves->longest_still_ns, moves->last_ns - moves->moved_ns);
}

static void add_move(struct moves *moves, double uj)
{
	int64_t period_ns = moves->last_ns - moves->moved_ns;

	if (moves->has_moved) {
		moves->periods++;
		moves->sum_ns += period_ns;
		moves->longest_ns = MAX(moves->longest_ns, period_ns);
		if (moves->skipped)
			moves->longest_short_ns = MAX(moves->longest_short_ns, period_ns);
	}
	moves->in_a_row += moves->in_a_row < LONG_RUN_MOVES;
	moves->stood |= moves->stills;
	moves->kept_up |= moves->in_a_row >= KEEPING_UP_MOVES;
	moves->last_uj = uj;
	moves->last_after_still = moves->stills;
	moves->stills = 0;
	moves->skipped = false;
	moves->has_moved = true;
	moves->moved_ns = moves->last_ns;
}

enum move moves_add(struct moves *moves, int64_t time_ns, double uj)
{
	/* After a long wait, the time before this move was already reported as 0 W. */
	bool measured = moves->has_moved && is_waiting(moves);
	bool late =
		moves->interval_ns && (time_ns - moves->last_ns) / LATE_SAMPLE > moves->interval_ns;

	moves->interval_ns = time_ns - moves->last_ns;
	moves->last_ns = time_ns;
	if (uj) {
		add_move(moves, uj);
		return measured ? MOVE_MEASURED : MOVE_START;
	}
	add_still(moves, late);
	return is_waiting(moves) ? MOVE_PENDING : MOVE_MEASURED;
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
	int64_t update_ns = moves_update_ns(moves);

	/* It has only moved at a few samples in a row, so those show its pace. */
	if (!moves->kept_up && !moves->stood)
		update_ns = moves->periods ? moves->longest_ns : still_ns;
	return still_ns >= FROZEN_NS && still_ns / FROZEN_UPDATES > update_ns ? still_ns : 0;
}
