// SPDX-License-Identifier: Apache-2.0
/* How finely a meter resolves time and energy: what its driver states, and what its samples show.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A trace keeps femtojoules where two samples are closer than this, and else whole microjoules. */
#define FINE_BELOW_UJ 50
#define FINE_STEP_UJ 1e-9
/* A counter that stands still for this long may have frozen. */
#define FROZEN_NS INT64_C(1000000000)

struct stated_resolution {
	/* It is a counter, and its value may be older than its sample's time. */
	bool may_lag;
	/* It stands still while its part is off, which then tells nothing of its updates. */
	bool powers_down;
	/* Each value is a mean over `update_ns`. */
	bool averages;
	/* How often the meter has a new value, or 0 if unknown. */
	int64_t update_ns;
	/* How far a sample's time may be off. */
	int64_t timing_ns;
	/* The least by which its energy moves. */
	double step_uj;
};

/* When a counter has moved and stood still. Zeroed, it has seen no sample. */
struct moves {
	/* Its last sample, and its last move or else its first sample since a gap. */
	int64_t last_ns, moved_ns;
	bool has_moved;
	/* The time between its last two samples. */
	int64_t interval_ns;
	/* Samples since that move, and moves with no such sample between them. */
	unsigned stills, in_a_row;
	/* It has stood still since that move, so briefly that it may only have missed an update. */
	bool skipped;
	/* It has ever stood still between moves, and has ever moved at several samples in a row. */
	bool stood, kept_up;
	/* The times from one move to the next. A short one has such a skip within it. */
	uint64_t periods;
	int64_t sum_ns, longest_ns, longest_short_ns, longest_still_ns;
	/* Its last move, and the smallest that had still samples before and after it, or 0. */
	double last_uj, lone_uj;
	bool last_after_still;
};

enum move {
	/* The value is probably an old one, so the power since the last move is not known yet. */
	MOVE_PENDING,
	/* Nobody knows since when this energy built up. Power can be measured from here on. */
	MOVE_START,
	/* The energy since the last sample that was not pending belongs to the time since then. */
	MOVE_MEASURED,
};

/* Takes the first sample, or the first after a gap. */
void moves_restart(struct moves *moves, int64_t time_ns);
/* Takes a later sample, and the rise since the one before. */
enum move moves_add(struct moves *moves, int64_t time_ns, double uj);

/* Whether the counter is seen to move less often than it is sampled. */
static inline bool moves_in_steps(const struct moves *moves)
{
	return moves->kept_up ? moves->longest_short_ns : moves->stood;
}

/* The time between its updates if it moves in steps, else 0. Before two moves it is a lower bound.
 */
int64_t moves_update_ns(const struct moves *moves);
/* Its longest time with no move if that is far more than its updates explain, else 0. */
int64_t moves_frozen_ns(const struct moves *moves);
