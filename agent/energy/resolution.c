// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/resolution.h"

#include <sys/param.h>

#include "base/clock.h"

/* A counter that changes at this many samples in a row updates about as fast as we sample. */
#define FAST_MOVES 4
/* A pause of up to SKIP_SAMPLES is a skipped update. After LONG_RUN_MOVES it is a dip in power. */
#define SKIP_SAMPLES 2
#define LONG_RUN_MOVES 32
/* A sample that comes this many times later than the previous one counts as a long pause. */
#define LATE_SAMPLE_FACTOR 8
/* How long to wait for a change while the update period is unknown. Many counters take 1 s. */
#define FIRST_WAIT_NS (1200 * NS_PER_MS)
#define FROZEN_UPDATES 3

void moves_restart(struct moves *moves, int64_t time_ns)
{
	moves->last_ns = moves->moved_ns = time_ns;
	moves->has_moved = moves->last_after_pause = moves->skipped = false;
	moves->unchanged = moves->in_a_row = 0;
}

/* Whether the current pause is short enough to be just the wait for the next update. */
static bool is_waiting(const struct moves *moves)
{
	int64_t pause_ns = moves->last_ns - moves->moved_ns;

	return pause_ns < FIRST_WAIT_NS ||
	       (moves->periods && pause_ns / 2 < moves_update_ns(moves));
}

static void add_unchanged(struct moves *moves, bool late)
{
	if (moves->last_after_pause && (!moves->step_uj || moves->last_uj < moves->step_uj))
		moves->step_uj = moves->last_uj;
	if (!moves->unchanged) {
		/* A pause after several moves in a row may only mean that the load stopped. */
		moves->has_paused |= moves->in_a_row < 2;
		moves->skipped = moves->in_a_row < LONG_RUN_MOVES;
	}
	moves->unchanged += moves->unchanged <= SKIP_SAMPLES;
	moves->in_a_row = 0;

	bool is_long = late || moves->unchanged > SKIP_SAMPLES;

	moves->skipped &= !is_long;
	if (!moves->is_fast || is_long)
		moves->longest_pause_ns =
			MAX(moves->longest_pause_ns, moves->last_ns - moves->moved_ns);
}

static void add_move(struct moves *moves, double uj)
{
	int64_t period_ns = moves->last_ns - moves->moved_ns;

	if (moves->has_moved) {
		moves->periods++;
		moves->sum_ns += period_ns;
		moves->longest_ns = MAX(moves->longest_ns, period_ns);
		if (moves->skipped)
			moves->longest_skip_ns = MAX(moves->longest_skip_ns, period_ns);
	}
	moves->in_a_row += moves->in_a_row < LONG_RUN_MOVES;
	moves->has_paused |= moves->unchanged;
	moves->is_fast |= moves->in_a_row >= FAST_MOVES;
	moves->last_uj = uj;
	moves->last_after_pause = moves->unchanged;
	moves->unchanged = 0;
	moves->skipped = false;
	moves->has_moved = true;
	moves->moved_ns = moves->last_ns;
}

enum move moves_add(struct moves *moves, int64_t time_ns, double uj)
{
	/* After a long pause, the time before this move has already been reported as 0 W. */
	bool measured = moves->has_moved && is_waiting(moves);
	bool late = moves->interval_ns &&
		    (time_ns - moves->last_ns) / LATE_SAMPLE_FACTOR > moves->interval_ns;

	moves->interval_ns = time_ns - moves->last_ns;
	moves->last_ns = time_ns;
	if (uj) {
		add_move(moves, uj);
		return measured ? MOVE_MEASURED : MOVE_START;
	}
	add_unchanged(moves, late);
	return is_waiting(moves) ? MOVE_PENDING : MOVE_MEASURED;
}

int64_t moves_update_ns(const struct moves *moves)
{
	if (moves->is_fast || !moves->has_paused)
		return moves->longest_skip_ns;
	if (!moves->periods)
		return moves->longest_pause_ns;
	/* Leave the longest period out of the mean, because the counter may have frozen in it. */
	if (moves->periods > 1)
		return (moves->sum_ns - moves->longest_ns) / (int64_t)(moves->periods - 1);
	return moves->sum_ns;
}

int64_t moves_frozen_ns(const struct moves *moves)
{
	int64_t pause_ns = moves->longest_pause_ns;
	int64_t update_ns = moves_update_ns(moves);

	/* The counter moved only at a few consecutive samples, so use the time between those. */
	if (!moves->is_fast && !moves->has_paused)
		update_ns = moves->periods ? moves->longest_ns : pause_ns;
	return pause_ns >= FROZEN_NS && pause_ns / FROZEN_UPDATES > update_ns ? pause_ns : 0;
}
