// SPDX-License-Identifier: Apache-2.0
/* How finely a meter resolves time and energy, as its driver reports and its samples show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A trace stores femtojoules if the energy rose by less than this, otherwise microjoules. */
#define FINE_BELOW_UJ 50
#define FINE_STEP_UJ 1e-9
/* A counter that does not change for this long may have frozen. */
#define FROZEN_NS INT64_C(1000000000)

struct stated_resolution {
	/* The meter is a counter whose value may be older than the sample's time. */
	bool may_lag;
	/* The counter stops while its device is off, so pauses do not show its update period. */
	bool powers_down;
	/* Each value is a mean over `update_ns`. */
	bool averages;
	/* How often the meter has a new value, or 0 if unknown. */
	int64_t update_ns;
	/* How far a sample's time may be off. */
	int64_t timing_ns;
	/* The smallest amount by which the energy can change. */
	double step_uj;
};

/* The history of a counter's changes and pauses. A zeroed one has seen no sample. */
struct change_history {
	/* The time of the last sample, and of the last change or the first sample after a gap. */
	int64_t last_ns, changed_ns;
	bool has_changed;
	/* The time between the last two samples. */
	int64_t interval_ns;
	/* Unchanged samples since the last change, and consecutive samples that each changed. */
	unsigned unchanged, in_a_row;
	/* The current pause is so short that the counter may just have skipped one update. */
	bool skipped;
	/*
	 * `has_paused`: the counter has repeated a value between changes. `is_fast`: it has changed
	 * at several samples in a row.
	 */
	bool has_paused, is_fast;
	/*
	 * The count and the sum of the times between changes, and the longest such time, the
	 * longest with a skipped update, and the longest pause.
	 */
	uint64_t periods;
	int64_t sum_ns, longest_ns, longest_skip_ns, longest_pause_ns;
	/*
	 * The last change in energy, and the smallest that had a pause before and after it (or 0).
	 */
	double last_uj, step_uj;
	bool last_after_pause;
};

enum change_status {
	/* The value is probably an old one, so the power since the last change is not known yet. */
	CHANGE_PENDING,
	/* It is unknown over what time this energy accumulated. Power is measurable from now on. */
	CHANGE_START,
	/* The energy was used in the time since the last sample that was not CHANGE_PENDING. */
	CHANGE_MEASURED,
};

/* Adds the first sample, or the first after a gap. */
void change_history_restart(struct change_history *changes, int64_t time_ns);
/* Adds a later sample. `uj` is the increase since the previous one. */
enum change_status change_history_add(struct change_history *changes, int64_t time_ns, double uj);

/* Whether the counter changes less often than it is sampled. */
static inline bool change_history_is_slow(const struct change_history *changes)
{
	return changes->is_fast ? changes->longest_skip_ns : changes->has_paused;
}

/* Returns a slow counter's update period, otherwise 0. Before two changes it is a lower bound. */
int64_t change_history_period_ns(const struct change_history *changes);
/* Returns the longest pause if it is far longer than the update period, otherwise 0. */
int64_t change_history_freeze_duration_ns(const struct change_history *changes);
