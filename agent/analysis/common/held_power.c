// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/common/held_power.h"

#include <math.h>
#include <sys/param.h>

#include "base/text.h"

enum {
	/* A new value changes two intervals, since the power between samples is interpolated. */
	MAX_CHANGES_PER_HOLD = 3,
	/* Fewer holds than this may be the phases of a load, on a meter with no noise. */
	MIN_HOLDS = 8,
};

/* Allows for energies that were rounded to microjoules. */
static bool has_power(const struct interval *interval, double watts)
{
	double uj = watts * (double)(interval->end_ns - interval->start_ns) / 1e3;

	return fabs(interval->uj - uj) <= fmin(4, uj / 10);
}

static void end_hold(struct held_power *held, int64_t time_ns)
{
	if (held->holds++)
		held->shortest_ns =
			MIN(held->shortest_ns ?: INT64_MAX, time_ns - held->last_end_ns);
	else
		held->first_end_ns = time_ns;
	held->last_end_ns = time_ns;
	held->returns += fabs(held->watts - held->held_w[1]) <= 1e-3 * held->watts;
	held->held_w[1] = held->held_w[0];
	held->held_w[0] = held->watts;
}

void held_power_add(struct held_power *held, const struct trace_rail *rail,
		    const struct interval *interval)
{
	if (trace_rail_is_counter(rail) || interval->gap || interval->end_ns == interval->start_ns)
		return;

	bool is_same = has_power(interval, held->watts);

	if (!is_same && held->is_holding)
		end_hold(held, interval->start_ns);
	held->changes += !is_same;
	held->is_holding = is_same;
	held->watts = interval->uj * 1e3 / (double)(interval->end_ns - interval->start_ns);
}

/* A load that changes at a steady rate looks the same, unless it keeps to two levels. */
static bool updates_regularly(const struct held_power *held, int64_t sample_ns)
{
	if (held->holds < MIN_HOLDS || held->returns >= held->holds / 2)
		return false;

	int64_t mean_ns = (held->last_end_ns - held->first_end_ns) / (int64_t)(held->holds - 1);

	/* Some updates bring the same value again. Holds of a few samples also arise by chance. */
	return mean_ns / 2 + sample_ns / 2 * 3 <= held->shortest_ns;
}

static int64_t observed_period_ns(const struct held_power *held, const struct trace_rail *rail)
{
	if (held->changes > MAX_CHANGES_PER_HOLD * (held->holds + 1))
		return 0;
	/* A whole machine's power is never constant, so a battery's repeats need no more proof. */
	if (!text_equal(rail->subsystem, "battery"))
		return updates_regularly(held, trace_rail_period_ns(rail)) ? held->shortest_ns : 0;
	if (held->holds > 1)
		return held->shortest_ns;
	return held->holds
		       ? MAX(held->last_end_ns - rail->first_ns, rail->last_ns - held->last_end_ns)
		       : rail->last_ns - rail->first_ns;
}

int64_t held_power_period_ns(const struct held_power *held, const struct trace_rail *rail)
{
	/* A reverse rail has no samples, or only zeros, for most of the time. */
	if (trace_rail_is_counter(rail) || rail->note->reverse_of)
		return 0;

	int64_t period_ns = observed_period_ns(held, rail);

	return period_ns > rail->note->update_ns ? period_ns : 0;
}
