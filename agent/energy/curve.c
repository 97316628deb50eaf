// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/curve.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* An increase of up to 1.5 counter steps counts as one, because drivers round to microjoules. */
#define ONE_STEP_TOLERANCE 1.5
/*
 * After a pause, an increase within this factor of the expected energy means that the counter was
 * frozen and has caught up.
 */
#define CATCH_UP_TOLERANCE 1.5

struct interval_sink {
	interval_consumer *consume;
	void *context;
};

/* Whether the counter's update period and step can be inferred from how its value repeats. */
static bool can_infer_resolution(const struct curve *curve)
{
	return curve->stated.may_lag && !curve->stated.powers_down;
}

static bool is_slow_counter(const struct curve *curve)
{
	return can_infer_resolution(curve) && change_history_is_slow(&curve->changes);
}

int64_t curve_update_ns(const struct curve *curve)
{
	return MAX(curve->stated.update_ns,
		   can_infer_resolution(curve) ? change_history_period_ns(&curve->changes) : 0);
}

double curve_step_uj(const struct curve *curve)
{
	return fmax(curve->stated.step_uj,
		    can_infer_resolution(curve) ? curve->changes.step_uj : 0);
}

int64_t curve_freeze_duration_ns(const struct curve *curve)
{
	return can_infer_resolution(curve) ? change_history_freeze_duration_ns(&curve->changes) : 0;
}

bool curve_changed_only_once(const struct curve *curve)
{
	return is_slow_counter(curve) && curve->changes.has_changed && !curve->changes.periods &&
	       !curve->stated.update_ns;
}

/*
 * Uses the step seen in the samples only for a fast counter. For a slow one, the smallest change
 * may be the energy of a whole update period.
 */
double curve_rounding_error_uj(const struct curve *curve)
{
	return curve->changes.is_fast ? curve_step_uj(curve) : curve->stated.step_uj;
}

static bool is_within_two_updates(const struct curve *curve, int64_t ns)
{
	return ns / 2 <= curve_update_ns(curve);
}

/* What the samples so far show of the meter. It is worked out once for all knots of a fit. */
struct meter_limits {
	int64_t update_ns;
	double timing_ns, step_uj;
	bool may_lag, is_slow;
	/* A slow counter with no stated period may lag by a whole sampling interval. */
	bool lags_whole_interval;
};

static struct meter_limits meter_limits_of(const struct curve *curve)
{
	const struct stated_resolution *stated = &curve->stated;
	bool is_slow = is_slow_counter(curve);

	return (struct meter_limits){
		.update_ns = curve_update_ns(curve),
		.timing_ns = stated->may_lag ? 2.0 * (double)stated->timing_ns : 0,
		.step_uj = curve_rounding_error_uj(curve),
		.may_lag = stated->may_lag,
		.is_slow = is_slow,
		.lags_whole_interval = is_slow && !stated->update_ns,
	};
}

/*
 * Returns how long before its sample the counter may have reached a knot's value. Not for knots[0].
 */
static inline int64_t knot_max_lag_ns(const struct meter_limits *limits, const struct knot *knot)
{
	int64_t interval_ns = knot->time_ns - knot->previous_ns;

	if (!limits->may_lag)
		return 0;
	return limits->lags_whole_interval || knot->previous_ns > knot[-1].time_ns
		       ? interval_ns
		       : MIN(limits->update_ns, interval_ns);
}

/*
 * Returns the length of the time range in which the counter may have reached a knot's value: its
 * lag, plus the errors of timing and rounding.
 */
static inline int64_t knot_time_range_ns(const struct meter_limits *limits, const struct knot *knot)
{
	int64_t interval_ns = knot->time_ns - knot->previous_ns;
	double slack = (double)knot_max_lag_ns(limits, knot) + limits->timing_ns;

	if (knot->uj < CURVE_FEW_STEPS * limits->step_uj)
		slack += (double)interval_ns * limits->step_uj / knot->uj;
	return slack < (double)interval_ns ? (int64_t)slack : interval_ns;
}

/*
 * Starts the fitted line no later than one update period before the counter's first change, because
 * the first sample's value may be that old.
 */
static void set_line_start_time(struct curve *curve)
{
	int64_t age_ns = curve->stated.may_lag ? curve_update_ns(curve) : 0;
	const struct knot *knots = curve->knots;

	if (is_slow_counter(curve))
		age_ns = MAX(age_ns, MIN(curve->changes.longest_ns, 2 * age_ns));
	curve->line_ns = curve->straight_ns = MIN(knots[0].time_ns, knots[1].previous_ns - age_ns);
	curve->straight_sum = curve->knots[0].sum;
}

/* Returns a lower bound on the mean power from the line's last bend to this knot. */
static double mean_power_lower_bound_w(const struct curve *curve, const struct knot *knot)
{
	const struct stated_resolution *stated = &curve->stated;
	double uj = energy_sum_rise(curve->straight_sum, knot->sum);
	double ns = (double)(knot->time_ns - curve->straight_ns);

	/* After only one change, the time over which its energy accumulated is unknown. */
	if (is_slow_counter(curve) && !curve->changes.periods && !stated->update_ns)
		return NAN;
	if (stated->may_lag)
		ns += 2.0 * (double)stated->timing_ns;
	if (stated->step_uj > 1 || uj < CURVE_FEW_STEPS * stated->step_uj)
		uj = fmax(uj - stated->step_uj, 0);
	return uj * 1e3 / ns;
}

static void set_interval_ends(struct interval *interval, const struct knot *from,
			      const struct knot *to)
{
	interval->start_ns = from->time_ns;
	interval->end_ns = to->time_ns;
	interval->start = from->sum;
	interval->end = to->sum;
	interval->uj = to->uj;
}

static struct interval interval_between(const struct knot *from, const struct knot *to)
{
	struct interval interval = { .watts = NAN, .peak_w = NAN };

	set_interval_ends(&interval, from, to);
	return interval;
}

/* Outputs the intervals up to knots[last]. The fitted line reaches that energy at `line_ns`. */
static void emit_intervals(struct curve *curve, const struct meter_limits *limits, size_t last,
			   int64_t line_ns, bool bends, const struct interval_sink *output)
{
	struct knot *knots = curve->knots;
	struct interval interval = {
		.watts = energy_sum_rise(knots[0].sum, knots[last].sum) * 1e3 /
			 (double)MAX(line_ns - curve->line_ns, 1),
		.peak_w = mean_power_lower_bound_w(curve, &knots[last]),
		.start_until_ns = curve->at_start ? curve->line_ns : 0,
		.began_earlier = curve->at_start && limits->is_slow && !curve->changes.is_fast,
	};

	interval.measured = !(interval.began_earlier && curve->after_unknown &&
			      is_within_two_updates(curve, knots[1].time_ns - knots[0].time_ns));
	for (const struct knot *knot = knots + 1; knot <= knots + last; knot++) {
		set_interval_ends(&interval, knot - 1, knot);
		interval.end_until_ns = knot->time_ns - knot_max_lag_ns(limits, knot);
		output->consume(output->context, &interval);
		interval.start_until_ns = 0;
		interval.began_earlier = false;
		interval.measured = true;
	}
	curve->at_start = false;
	curve->line_ns = line_ns;
	if (bends) {
		curve->straight_ns = knots[last].time_ns - knot_max_lag_ns(limits, &knots[last]);
		curve->straight_sum = knots[last].sum;
	}
	curve->count -= last;
	memmove(knots, knots + last, curve->count * sizeof(*knots));
}

/*
 * Fits one straight segment and emits it. Each knot narrows the range of possible slopes, in ns per
 * uJ. When the range becomes empty, the line bends at the knot that set the opposite limit. With
 * `at_end`, the line ends at the last knot's sample, which is the lowest power that fits.
 */
static __attribute__((noinline)) void fit_and_emit_segment(struct curve *curve, bool at_end,
							   const struct interval_sink *output)
{
	const struct knot *knots = curve->knots;
	struct meter_limits limits = meter_limits_of(curve);
	double min_slope = 0, max_slope = INFINITY;
	size_t min_at = 0, max_at = 0, last = curve->count - 1;

	if (curve->at_start)
		set_line_start_time(curve);
	for (size_t i = 1; i <= last; i++) {
		double per_uj = 1 / energy_sum_rise(knots[0].sum, knots[i].sum);
		double high = (double)(knots[i].time_ns - curve->line_ns) * per_uj;
		double low =
			at_end && i == last
				? high
				: high - (double)knot_time_range_ns(&limits, &knots[i]) * per_uj;

		if (low > max_slope)
			return emit_intervals(curve, &limits, max_at, knots[max_at].time_ns, true,
					      output);
		if (high < min_slope)
			return emit_intervals(curve, &limits, min_at,
					      knots[min_at].time_ns -
						      knot_time_range_ns(&limits, &knots[min_at]),
					      true, output);
		if (low >= min_slope)
			min_slope = low, min_at = i;
		if (high <= max_slope)
			max_slope = high, max_at = i;
	}
	if (at_end)
		return emit_intervals(curve, &limits, last, knots[last].time_ns, true, output);

	/* All knots fit one line, but the array is full. Emit half of them without a bend. */
	double uj = energy_sum_rise(knots[0].sum, knots[last / 2].sum);

	emit_intervals(curve, &limits, last / 2,
		       MIN(curve->line_ns + (int64_t)((min_slope + max_slope) / 2 * uj),
			   knots[last / 2].time_ns),
		       false, output);
}

static void restart_line_at(struct curve *curve, const struct knot *knot, bool after_unknown)
{
	curve->knots[0] = *knot;
	curve->count = 1;
	curve->at_start = true;
	curve->after_unknown = after_unknown;
}

/* Outputs the intervals of all stored knots, and then one with no energy that ends at `end_ns`. */
static __attribute__((noinline)) void emit_all_intervals(struct curve *curve, int64_t end_ns,
							 bool pending, bool measured,
							 const struct interval_sink *output)
{
	while (curve->count > 1)
		fit_and_emit_segment(curve, true, output);

	struct knot end = { end_ns, end_ns, curve->knots[0].sum };
	struct interval pause = interval_between(&curve->knots[0], &end);

	if (pause.start_ns == end_ns)
		return;
	pause.watts = pause.peak_w = pending ? NAN : 0;
	pause.end_until_ns = !curve->stated.may_lag	 ? end_ns
			     : curve->stated.powers_down ? end_ns - curve->stated.update_ns
							 : 0;
	pause.measured = measured;
	output->consume(output->context, &pause);
	restart_line_at(curve, &end, false);
}

/* Whether the counter may simply not have reported the energy since its last change yet. */
static bool may_have_unreported_energy(const struct curve *curve)
{
	const struct change_history *changes = &curve->changes;

	return curve->stated.may_lag &&
	       ((!changes->has_changed && can_infer_resolution(curve)) ||
		is_within_two_updates(curve, changes->last_ns - changes->changed_ns));
}

/* Whether an increase after a pause accumulated during the pause. If not, the pause was 0 W. */
static __attribute__((noinline)) bool energy_accumulated_in_pause(const struct curve *curve,
								  int64_t time_ns, double uj)
{
	const struct change_history *changes = &curve->changes;

	if (uj <= ONE_STEP_TOLERANCE * curve_step_uj(curve))
		return true;
	if (!can_infer_resolution(curve))
		return may_have_unreported_energy(curve);

	/*
	 * A counter that froze and then caught up adds about what its last power would have added.
	 */
	double expected_uj = changes->last_uj * (double)(time_ns - changes->changed_ns) /
			     (double)(time_ns - changes->last_ns);

	return !changes->is_fast || changes->skipped || may_have_unreported_energy(curve) ||
	       (changes->has_changed && uj > expected_uj / CATCH_UP_TOLERANCE &&
		uj < expected_uj * CATCH_UP_TOLERANCE);
}

static __attribute__((noinline)) void restart_after_gap(struct curve *curve,
							const struct knot *knot,
							enum break_kind kind,
							const struct interval_sink *output)
{
	bool pending = may_have_unreported_energy(curve), counted = kind == BREAK_COUNTED;

	if (curve->count)
		emit_all_intervals(curve, curve->changes.last_ns, pending, counted || !pending,
				   output);

	struct interval interval = interval_between(curve->count ? &curve->knots[0] : knot, knot);

	interval.gap = curve->count;
	interval.measured = counted;
	interval.end_until_ns = curve->stated.may_lag ? 0 : knot->time_ns;
	output->consume(output->context, &interval);
	restart_line_at(curve, knot, !counted);
	change_history_restart(&curve->changes, knot->time_ns);
}

void curve_add_slow_path(struct curve *curve, int64_t time_ns, struct energy_sum sum,
			 enum break_kind gap, interval_consumer *consume, void *context)
{
	struct interval_sink output = { consume, context };
	const struct knot *last = curve->count ? &curve->knots[curve->count - 1] : NULL;
	double uj = last ? energy_sum_rise(last->sum, sum) : 0;
	int64_t previous_ns = curve->changes.last_ns;

	if (gap || !last)
		return restart_after_gap(curve, &(struct knot){ time_ns, previous_ns, sum, uj },
					 last ? gap : BREAK_UNKNOWN, &output);
	if (uj && last->time_ns < previous_ns && !energy_accumulated_in_pause(curve, time_ns, uj))
		emit_all_intervals(curve, previous_ns, false, true, &output);
	change_history_add(&curve->changes, time_ns, uj);
	if (!uj)
		return;
	curve->coarse |= uj <= ONE_STEP_TOLERANCE * curve->stated.step_uj;
	curve->knots[curve->count++] = (struct knot){ time_ns, previous_ns, sum, uj };
	if (curve_needs_no_smoothing(curve, uj))
		emit_all_intervals(curve, time_ns, false, true, &output);
	else if (curve->count == CURVE_KNOTS)
		fit_and_emit_segment(curve, false, &output);
}

void curve_finish(struct curve *curve, interval_consumer *consume, void *context)
{
	bool pending = may_have_unreported_energy(curve);

	if (curve->count)
		emit_all_intervals(curve, curve->changes.last_ns, pending, !pending,
				   &(struct interval_sink){ consume, context });
}
