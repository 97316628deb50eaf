// SPDX-License-Identifier: Apache-2.0
/* A rail's figures, from its samples in time order. */
#pragma once

#include "agent/energy/curve.h"

/* Zeroed, it is empty. */
struct interval_sums {
	/* All the energy, what counts in the mean, and what lies outside gaps. */
	double uj, measured_uj, ungapped_uj;
	int64_t measured_ns, ungapped_ns;
	bool has_peak;
	double peak_w;
	/* The three highest powers, and the energy of the interval that had the first. */
	double highest_w[3], highest_uj;
};

/* Zeroed but for `curve.stated`, it is empty. The caller counts the gaps. */
struct rail_stats {
	uint64_t samples, gaps;
	int64_t first_ns, last_ns;
	struct energy_sum first, last;
	/* The curve has no sample waiting. Exact samples after its last are not in the sums yet. */
	bool idle;
	struct interval_sums sums;
	struct curve curve;
};

/* Adds the part of the interval that lies between those times. */
void interval_sums_add(struct interval_sums *sums, const struct interval *interval, int64_t from_ns,
		       int64_t to_ns);

/* Part of rail_stats_add(). */
void rail_stats_add_slowly(struct rail_stats *stats, int64_t time_ns, struct energy_sum sum,
			   enum break_kind gap);

/* The recorder does this for every sample. Most are exact and set no record, so they can wait. */
static inline void rail_stats_add(struct rail_stats *stats, int64_t time_ns, struct energy_sum sum,
				  enum break_kind gap)
{
	double uj = energy_sum_rise(stats->last, sum);

	if (gap || !stats->idle || !curve_is_exact(&stats->curve, uj) ||
	    uj * 1e3 > stats->sums.highest_w[2] * (double)(time_ns - stats->last_ns))
		rail_stats_add_slowly(stats, time_ns, sum, gap);
	stats->samples++;
	stats->last_ns = time_ns;
	stats->last = sum;
}

/* Leaves all samples so far out of the mean. */
void rail_stats_forget_mean(struct rail_stats *stats);
/* Its sums, with the intervals that the curve has not handed over yet. */
struct interval_sums rail_stats_sums(const struct rail_stats *stats);

/* What kind of gap lies before a sample that is `uj` above the one before it. */
static inline enum break_kind break_kind_of(bool is_gap, bool counted, double uj)
{
	return !is_gap ? BREAK_NONE : counted && uj > 0 ? BREAK_COUNTED : BREAK_UNKNOWN;
}
