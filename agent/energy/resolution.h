// SPDX-License-Identifier: Apache-2.0
/*
 * How finely a meter resolves time and energy, as its driver reports and as its samples show. A
 * counter "moves" when its value changes between two samples, and "pauses" while it does not.
 */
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

/* The history of a counter's moves and pauses. A zeroed one has seen no sample. */
struct moves {
	/* The time of the last sample, and of the last move or the first sample after a gap. */
	int64_t last_ns, moved_ns;
	bool has_moved;
	/* The time between the last two samples. */
	int64_t interval_ns;
	/* Unchanged samples since the last move, and consecutive samples that each moved. */
	unsigned unchanged, in_a_row;
	/* The current pause is so short that the counter may just have skipped one update. */
	bool skipped;
	/* Whether it has ever paused between moves, and ever moved at several samples in a row. */
	bool has_paused, is_fast;
	/* Statistics of the times between moves. A "skip" is such a time with a skipped update. */
	uint64_t periods;
	int64_t sum_ns, longest_ns, longest_skip_ns, longest_pause_ns;
	/* The size of the last move, and of the smallest move between two pauses or 0. */
	double last_uj, step_uj;
	bool last_after_pause;
};

enum move {
	/* The value is probably an old one, so the power since the last move is not known yet. */
	MOVE_PENDING,
	/* It is unknown over what time this energy accumulated. Power is measurable from now on. */
	MOVE_START,
	/* The energy was used in the time since the last sample that was not MOVE_PENDING. */
	MOVE_MEASURED,
};

/* Adds the first sample, or the first after a gap. */
void moves_restart(struct moves *moves, int64_t time_ns);
/* Adds a later sample. `uj` is the increase since the previous one. */
enum move moves_add(struct moves *moves, int64_t time_ns, double uj);

/* Whether the counter changes less often than it is sampled. */
static inline bool moves_in_steps(const struct moves *moves)
{
	return moves->is_fast ? moves->longest_skip_ns : moves->has_paused;
}

/* Returns a slow counter's update period, otherwise 0. Before two moves it is a lower bound. */
int64_t moves_update_ns(const struct moves *moves);
/* Returns the longest pause if it is far longer than the update period, otherwise 0. */
int64_t moves_frozen_ns(const struct moves *moves);
