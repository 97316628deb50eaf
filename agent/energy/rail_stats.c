// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/rail_stats.h"

#include <math.h>
#include <sys/param.h>

static __attribute__((noinline)) void update_three_highest_powers(struct interval_sums *sums,
								  double watts, double uj)
{
	double *highest = sums->highest_w;

	if (watts > highest[0])
		sums->highest_uj = uj;
	highest[2] = fmin(watts, highest[1]);
	highest[1] = fmax(highest[1], fmin(watts, highest[0]));
	highest[0] = fmax(highest[0], watts);
}

void interval_sums_add(struct interval_sums *sums, const struct interval *interval, int64_t from_ns,
		       int64_t to_ns)
{
	int64_t start_ns = MAX(interval->start_ns, from_ns), end_ns = MIN(interval->end_ns, to_ns);
	bool whole = start_ns == interval->start_ns && end_ns == interval->end_ns;

	/* Energy that was counted during a gap cannot be divided over parts of the gap. */
	if (start_ns >= end_ns || (interval->gap && !whole))
		return;

	double uj = whole ? interval->uj : interval_uj_between(interval, start_ns, end_ns);

	sums->uj += uj;
	if (interval->measured) {
		sums->measured_uj += uj;
		sums->measured_ns += end_ns - start_ns;
	}
	if (interval->gap)
		return;
	sums->outside_gaps_uj += uj;
	sums->outside_gaps_ns += end_ns - start_ns;
	if (interval->peak_w >= sums->peak_w) {
		sums->has_peak = true;
		sums->peak_w = interval->peak_w;
	}
	if (interval->watts > sums->highest_w[2])
		update_three_highest_powers(sums, interval->watts, uj);
}

static void add_whole_interval(void *sums, const struct interval *interval)
{
	interval_sums_add(sums, interval, interval->start_ns, interval->end_ns);
}

/* Adds the samples that took the fast path of rail_stats_add(), as one interval. */
static void add_fast_path_samples(const struct rail_stats *stats, struct interval_sums *sums,
				  struct curve *curve)
{
	const struct knot *from = curve->knots;

	if (!stats->idle || from->time_ns == stats->last_ns)
		return;

	double uj = energy_sum_rise(from->sum, stats->last);

	add_whole_interval(sums, &(struct interval){ from->time_ns, stats->last_ns, .uj = uj,
						     .watts = NAN, .measured = true });
	curve_skip_to(curve, stats->last_ns, stats->last);
}

__attribute__((noinline)) void rail_stats_add_slow_path(struct rail_stats *stats, int64_t time_ns,
							struct energy_sum sum, enum break_kind gap)
{
	if (!stats->samples) {
		stats->first_ns = time_ns;
		stats->first = sum;
	}
	add_fast_path_samples(stats, &stats->sums, &stats->curve);
	curve_add(&stats->curve, time_ns, sum, gap, add_whole_interval, &stats->sums);
	stats->idle = curve_has_emitted_all(&stats->curve);
}

void rail_stats_reset_mean(struct rail_stats *stats)
{
	add_fast_path_samples(stats, &stats->sums, &stats->curve);
	stats->sums.measured_uj = 0;
	stats->sums.measured_ns = 0;
}

struct interval_sums rail_stats_sums(const struct rail_stats *stats)
{
	struct interval_sums sums = stats->sums;
	struct curve curve = stats->curve;

	add_fast_path_samples(stats, &sums, &curve);
	curve_finish(&curve, add_whole_interval, &sums);
	return sums;
}
