// SPDX-License-Identifier: Apache-2.0
/* Accumulates a rail's energy, mean and peak from its samples, which must be in time order. */
#pragma once

#include "agent/energy/curve.h"

/* Sums over a set of intervals. A zeroed one is empty. */
struct interval_sums {
	/* All energy, the part that counts in the mean, and the part outside gaps. */
	double uj, measured_uj, outside_gaps_uj;
	int64_t measured_ns, outside_gaps_ns;
	bool has_peak;
	double peak_w;
	/* The three highest powers, and the energy of the interval with the highest. */
	double highest_w[3], highest_uj;
};

/*
 * A rail's running statistics. To initialize them, set `curve.stated` and zero the rest. The caller
 * counts `gaps`.
 */
struct rail_stats {
	uint64_t samples, gaps;
	int64_t first_ns, last_ns;
	struct energy_sum first, last;
	/*
	 * `curve` has emitted all its intervals. Samples that need no smoothing then bypass it, and
	 * are added to `sums` later, as one interval.
	 */
	bool idle;
	struct interval_sums sums;
	struct curve curve;
};

/* Adds the part of the interval that lies between those times. */
void interval_sums_add(struct interval_sums *sums, const struct interval *interval, int64_t from_ns,
		       int64_t to_ns);

/* The part of rail_stats_add() that handles gaps, new peaks and samples that need smoothing. */
void rail_stats_add_slow_path(struct rail_stats *stats, int64_t time_ns, struct energy_sum sum,
			      enum break_kind gap);

/* Adds a sample. It is inline for speed: most samples need no smoothing and are no new peak. */
static inline void rail_stats_add(struct rail_stats *stats, int64_t time_ns, struct energy_sum sum,
				  enum break_kind gap)
{
	double uj = energy_sum_rise(stats->last, sum);

	if (gap || !stats->idle || !curve_needs_no_smoothing(&stats->curve, uj) ||
	    uj * 1e3 > stats->sums.highest_w[2] * (double)(time_ns - stats->last_ns))
		rail_stats_add_slow_path(stats, time_ns, sum, gap);
	stats->samples++;
	stats->last_ns = time_ns;
	stats->last = sum;
}

/* Leaves all samples so far out of the mean. */
void rail_stats_reset_mean(struct rail_stats *stats);
/* Returns the sums, including the intervals that the curve has not emitted yet. */
struct interval_sums rail_stats_sums(const struct rail_stats *stats);

/* Classifies the gap before a sample whose energy rose by `uj`. */
static inline enum break_kind break_kind_of(bool is_gap, bool counted, double uj)
{
	return !is_gap ? BREAK_NONE : counted && uj > 0 ? BREAK_COUNTED : BREAK_UNKNOWN;
}
