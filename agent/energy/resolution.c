// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/resolution.h"

#include <sys/param.h>

#include "base/clock.h"

/* A counter that changes at this many samples in a row updates about as fast as we sample. */
#define FAST_CHANGES 4
/*
 * A counter that repeats its value for up to SKIP_SAMPLES samples has skipped an update. But if it
 * had just changed LONG_RUN_CHANGES times in a row, the power has dipped instead.
 */
#define SKIP_SAMPLES 2
#define LONG_RUN_CHANGES 32
/* A sampling interval this many times longer than the previous one counts as a long pause. */
#define LATE_SAMPLE_FACTOR 8
/* How long to wait for a change while the update period is unknown. Many counters take 1 s. */
#define FIRST_WAIT_NS (1200 * NS_PER_MS)
#define FROZEN_UPDATES 3

void change_history_restart(struct change_history *changes, int64_t time_ns)
{
	changes->last_ns = changes->changed_ns = time_ns;
	changes->has_changed = changes->last_after_pause = changes->skipped = false;
	changes->unchanged = changes->in_a_row = 0;
}

/* Whether the current pause is short enough to be just the wait for the next update. */
static bool is_awaiting_next_update(const struct change_history *changes)
{
	int64_t pause_ns = changes->last_ns - changes->changed_ns;

	return pause_ns < FIRST_WAIT_NS ||
	       (changes->periods && pause_ns / 2 < change_history_period_ns(changes));
}

static void add_unchanged_sample(struct change_history *changes, bool late)
{
	if (changes->last_after_pause && (!changes->step_uj || changes->last_uj < changes->step_uj))
		changes->step_uj = changes->last_uj;
	if (!changes->unchanged) {
		/* A pause after several changes in a row may only mean that the load stopped. */
		changes->has_paused |= changes->in_a_row < 2;
		changes->skipped = changes->in_a_row < LONG_RUN_CHANGES;
	}
	changes->unchanged += changes->unchanged <= SKIP_SAMPLES;
	changes->in_a_row = 0;

	bool is_long = late || changes->unchanged > SKIP_SAMPLES;

	changes->skipped &= !is_long;
	if (!changes->is_fast || is_long)
		changes->longest_pause_ns =
			MAX(changes->longest_pause_ns, changes->last_ns - changes->changed_ns);
}

static void add_changed_sample(struct change_history *changes, double uj)
{
	int64_t period_ns = changes->last_ns - changes->changed_ns;

	if (changes->has_changed) {
		changes->periods++;
		changes->sum_ns += period_ns;
		changes->longest_ns = MAX(changes->longest_ns, period_ns);
		if (changes->skipped)
			changes->longest_skip_ns = MAX(changes->longest_skip_ns, period_ns);
	}
	changes->in_a_row += changes->in_a_row < LONG_RUN_CHANGES;
	changes->has_paused |= changes->unchanged;
	changes->is_fast |= changes->in_a_row >= FAST_CHANGES;
	changes->last_uj = uj;
	changes->last_after_pause = changes->unchanged;
	changes->unchanged = 0;
	changes->skipped = false;
	changes->has_changed = true;
	changes->changed_ns = changes->last_ns;
}

enum change_status change_history_add(struct change_history *changes, int64_t time_ns, double uj)
{
	/* After a long pause, the time before this change has already been reported as 0 W. */
	bool measured = changes->has_changed && is_awaiting_next_update(changes);
	bool late = changes->interval_ns &&
		    (time_ns - changes->last_ns) / LATE_SAMPLE_FACTOR > changes->interval_ns;

	changes->interval_ns = time_ns - changes->last_ns;
	changes->last_ns = time_ns;
	if (uj) {
		add_changed_sample(changes, uj);
		return measured ? CHANGE_MEASURED : CHANGE_START;
	}
	add_unchanged_sample(changes, late);
	return is_awaiting_next_update(changes) ? CHANGE_PENDING : CHANGE_MEASURED;
}

int64_t change_history_period_ns(const struct change_history *changes)
{
	if (changes->is_fast || !changes->has_paused)
		return changes->longest_skip_ns;
	if (!changes->periods)
		return changes->longest_pause_ns;
	/* Leave the longest period out of the mean, because the counter may have frozen in it. */
	if (changes->periods > 1)
		return (changes->sum_ns - changes->longest_ns) / (int64_t)(changes->periods - 1);
	return changes->sum_ns;
}

int64_t change_history_freeze_duration_ns(const struct change_history *changes)
{
	int64_t pause_ns = changes->longest_pause_ns;
	int64_t update_ns = change_history_period_ns(changes);

	/* The counter changed only at a few consecutive samples, so use the time between those. */
	if (!changes->is_fast && !changes->has_paused)
		update_ns = changes->periods ? changes->longest_ns : pause_ns;
	return pause_ns >= FROZEN_NS && pause_ns / FROZEN_UPDATES > update_ns ? pause_ns : 0;
}
