// SPDX-License-Identifier: Apache-2.0
#include "agent/core/tally.h"

#include <math.h>
#include <sys/param.h>

static void rank(struct interval_sums *sums, double watts, double uj)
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

	/* What a counter gained in a gap cannot be shared out over the gap's time. */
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
	sums->ungapped_uj += uj;
	sums->ungapped_ns += end_ns - start_ns;
	if (interval->peak_w >= sums->peak_w) {
		sums->has_peak = true;
		sums->peak_w = interval->peak_w;
	}
	if (interval->watts > sums->highest_w[2])
		rank(sums, interval->watts, uj);
}

static void take_interval(void *sums, const struct interval *interval)
{
	interval_sums_add(sums, interval, interval->start_ns, interval->end_ns);
}

/* Adds the samples that tally_add() passed over, as one interval. */
static void catch_up(const struct tally *tally, struct interval_sums *sums, struct curve *curve)
{
	const struct knot *from = curve->knots;

	if (!tally->idle || from->time_ns == tally->last_ns)
		return;

	double uj = energy_sum_rise(from->sum, tally->last);

	take_interval(sums, &(struct interval){ from->time_ns, tally->last_ns, .uj = uj,
						.watts = NAN, .measured = true });
	curve_skip_to(curve, tally->last_ns, tally->last);
}

void tally_add_slowly(struct tally *tally, int64_t time_ns, struct energy_sum sum,
		      enum break_kind gap)
{
	if (!tally->samples) {
		tally->first_ns = time_ns;
		tally->first = sum;
	}
	catch_up(tally, &tally->sums, &tally->curve);
	curve_add(&tally->curve, time_ns, sum, gap, take_interval, &tally->sums);
	tally->idle = curve_is_idle(&tally->curve);
}

void tally_forget_mean(struct tally *tally)
{
	catch_up(tally, &tally->sums, &tally->curve);
	tally->sums.measured_uj = 0;
	tally->sums.measured_ns = 0;
}

struct interval_sums tally_sums(const struct tally *tally)
{
	struct interval_sums sums = tally->sums;
	struct curve curve = tally->curve;

	catch_up(tally, &sums, &curve);
	curve_finish(&curve, take_interval, &sums);
	return sums;
}
