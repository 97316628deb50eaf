// SPDX-License-Identifier: Apache-2.0
/* A rail's energy, mean and peak power, and the limits that its meter puts on their accuracy. */
#pragma once

#include "agent/energy/rail_stats.h"

/* A measurement should span at least this many meter updates. */
#define UPDATES_IN_A_JOB 10

/* A rail's measured results. A value that was not measured is NAN. */
struct figures {
	double joules, mean_w, peak_w;
	uint64_t samples, gaps;
	/* The time from the rail's first sample to its last. */
	double seconds;
	/* The shortest time and the smallest energy that the meter can resolve. */
	double resolution_s, resolution_j;
	/* The meter's update period, regardless of the sampling period. 0 if unknown. */
	double update_s;
	/*
	 * Whether each reading is a mean over `update_s`, and whether the counter changed just
	 * once.
	 */
	bool averages, changed_once;
	/* The measured device can switch itself off, so a stopped counter is not a fault. */
	bool powers_down;
	/* How long the counter did not change, if it may have frozen. Otherwise 0. */
	double frozen_s;
	/* The energy of one outlier reading that affects the result, or 0 if there is none. */
	double spike_j;
};

/* Sets all fields but `samples` and `gaps`. `sums` may cover only a part of the rail's curve. */
void figures_compute(struct figures *figures, const struct interval_sums *sums,
		     const struct curve *curve, uint64_t rail_samples, int64_t rail_ns);
struct figures figures_from_stats(const struct rail_stats *stats);

/* Returns how long a job must run for its energy to be accurate to about 10%. */
double figures_shortest_job_s(const struct figures *figures);
/* Returns a warning if the figures may be wrong, otherwise NULL. The caller frees it. */
char *figures_warning(const struct figures *figures, const char *rail, bool flows_both_ways);
