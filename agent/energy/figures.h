// SPDX-License-Identifier: Apache-2.0
/* One rail's energy, mean and peak, and what its meter leaves uncertain about them. */
#pragma once

#include "agent/energy/rail_stats.h"

#define UPDATES_IN_A_JOB 10

/* An amount that was not measured is NAN. */
struct figures {
	double joules, mean_w, peak_w;
	uint64_t samples, gaps;
	/* From its first sample to its last. */
	double seconds;
	/* The shortest time and the least energy that the meter tells apart. */
	double resolution_s, resolution_j;
	/* The meter's own part of that time, without the sampling period. 0 if none is known. */
	double update_s;
	/* Each reading is a mean over that time; or it is a lower bound, from a single move. */
	bool averages, moved_once;
	/* Its part switches itself off, so standing still is no fault. */
	bool powers_down;
	/* How long its counter stood still, if it may have frozen. Else 0. */
	double frozen_s;
	/* The energy of a single reading that is far above all others, if it matters. Else 0. */
	double spike_j;
};

/* Sets all but the counts, from the intervals of a span and the curve of the whole rail. */
void figures_set(struct figures *figures, const struct interval_sums *sums,
		 const struct curve *curve, uint64_t rail_samples, int64_t rail_ns);
struct figures figures_from_stats(const struct rail_stats *stats);

/* How long a job must be for the meter to resolve its energy to about a tenth. */
double figures_shortest_job_s(const struct figures *figures);
/* What makes the figures doubtful, as a sentence that the caller frees, or NULL. */
char *figures_warning(const struct figures *figures, const char *rail, bool flows_both_ways);
