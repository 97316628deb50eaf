// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/figures.h"

#include <math.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

/*
 * A spike is a power this many times the third highest. The second highest is not used, because one
 * high reading raises two intervals.
 */
#define SPIKE_RATIO 100
#define SPIKE_SHARE 0.05
/* The update period to assume for a slow counter whose real one is unknown. */
#define ASSUMED_UPDATE_S 1.0
/* A meter that averages over more than this always gets a warning. */
#define LONG_MEAN_S 10

static double mean_power_w(const struct interval_sums *sums)
{
	if (sums->measured_ns)
		return sums->measured_uj * 1e3 / (double)sums->measured_ns;
	/* If no complete update of a slow counter was seen, this is the best estimate. */
	return sums->outside_gaps_uj ? sums->outside_gaps_uj * 1e3 / (double)sums->outside_gaps_ns
				     : NAN;
}

static bool has_spike(const struct interval_sums *sums)
{
	return sums->highest_w[2] && sums->highest_w[0] > SPIKE_RATIO * sums->highest_w[2] &&
	       sums->highest_uj > SPIKE_SHARE * sums->uj;
}

void figures_compute(struct figures *figures, const struct interval_sums *sums,
		     const struct curve *curve, uint64_t rail_samples, int64_t rail_ns)
{
	/* If there is a gap between every two samples, no energy was measured. */
	bool has_energy = sums->outside_gaps_ns || sums->uj;

	figures->joules = has_energy ? sums->uj / 1e6 : NAN;
	figures->changed_once = curve_changed_only_once(curve);
	figures->powers_down = curve->stated.powers_down;
	figures->averages = curve->stated.averages;
	figures->mean_w = figures->changed_once ? NAN : mean_power_w(sums);
	figures->peak_w = sums->has_peak ? sums->peak_w : NAN;
	/* The peak is a lower bound, so it can come out slightly below the mean. */
	if (sums->has_peak && sums->measured_ns && figures->mean_w > figures->peak_w)
		figures->peak_w = figures->mean_w;
	figures->seconds = seconds_from_ns(rail_ns);
	figures->update_s = seconds_from_ns(curve_update_ns(curve));
	figures->resolution_s =
		fmax(figures->update_s, figures->seconds / (double)MAX(rail_samples - 1, 1));
	figures->resolution_j = curve_step_uj(curve) / 1e6;
	figures->frozen_s = seconds_from_ns(curve_freeze_duration_ns(curve));
	figures->spike_j = has_spike(sums) ? sums->highest_uj / 1e6 : 0;
}

struct figures figures_from_stats(const struct rail_stats *stats)
{
	struct figures figures = { .samples = stats->samples, .gaps = stats->gaps };
	struct interval_sums sums = rail_stats_sums(stats);

	figures_compute(&figures, &sums, &stats->curve, stats->samples,
			stats->last_ns - stats->first_ns);
	return figures;
}

double figures_shortest_job_s(const struct figures *figures)
{
	return UPDATES_IN_A_JOB *
	       fmax(figures->resolution_s, figures->changed_once ? ASSUMED_UPDATE_S : 0);
}

static char *time_resolution_warning(const struct figures *figures, const char *rail)
{
	bool too_short = figures->seconds < UPDATES_IN_A_JOB * figures->update_s;
	const char *seconds = SECONDS_TEXT(figures->seconds);
	const char *update = SECONDS_TEXT(figures->update_s);
	const char *enough = SECONDS_TEXT(figures_shortest_job_s(figures));

	if (figures->changed_once)
		return xasprintf("%s is too short for %s, whose counter moved only once, so its "
				 "power is unknown. Record for at least %s.",
				 seconds, rail, enough);
	if (too_short)
		return xasprintf(
			"%s is too short for %s, whose meter %s %s. Record for at least %s.",
			seconds, rail, figures->averages ? "gives a mean over" : "resolves only",
			update, enough);
	if (figures->averages && figures->update_s > LONG_MEAN_S)
		return xasprintf("Each reading of %s is a mean over %s, so shorter changes are "
				 "smoothed, and show late.",
				 rail, update);
	return NULL;
}

char *figures_warning(const struct figures *figures, const char *rail, bool flows_both_ways)
{
	if (!(figures->joules > 0))
		return NULL;
	/* Report a spike first: if it follows a freeze, the energy is too high, not too low. */
	if (figures->spike_j)
		return xasprintf("One reading of %s is over %d times any other, and holds at least "
				 "%.0f%% of its energy. If it is false, set 'max_power' below it.",
				 rail, SPIKE_RATIO, 100 * figures->spike_j / figures->joules);
	if (figures->frozen_s && !flows_both_ways)
		return xasprintf("The counter of %s stood still for %s. Either it froze, and its "
				 "energy is too low, or the rail drew nothing.",
				 rail, SECONDS_TEXT(figures->frozen_s));
	return time_resolution_warning(figures, rail);
}
