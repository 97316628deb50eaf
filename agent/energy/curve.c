// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/curve.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* Up to 1.5 steps count as one step, because drivers round steps to microjoules. */
#define ONE_STEP_TOLERANCE 1.5
/* An increase within this factor of the expected one means that a frozen counter caught up. */
#define CATCH_UP_TOLERANCE 1.5

struct output {
	interval_consumer *consume;
	void *context;
};

/* Whether samples with an unchanged value reveal the counter's update period and step. */
static bool pauses_show_resolution(const struct curve *curve)
{
	return curve->stated.may_lag && !curve->stated.powers_down;
}

static bool is_slow_counter(const struct curve *curve)
{
	return pauses_show_resolution(curve) && change_history_is_slow(&curve->changes);
}

int64_t curve_update_ns(const struct curve *curve)
{
	return MAX(curve->stated.update_ns,
		   pauses_show_resolution(curve) ? change_history_period_ns(&curve->changes) : 0);
}

double curve_step_uj(const struct curve *curve)
{
	return fmax(curve->stated.step_uj,
		    pauses_show_resolution(curve) ? curve->changes.step_uj : 0);
}

int64_t curve_frozen_ns(const struct curve *curve)
{
	return pauses_show_resolution(curve) ? change_history_frozen_ns(&curve->changes) : 0;
}

bool curve_changed_only_once(const struct curve *curve)
{
	return is_slow_counter(curve) && curve->changes.has_changed && !curve->changes.periods &&
	       !curve->stated.update_ns;
}

/* A slow counter's smallest change may be a whole update and not rounding, so it is not used. */
double curve_hidden_uj(const struct curve *curve)
{
	return curve->changes.is_fast ? curve_step_uj(curve) : curve->stated.step_uj;
}

static bool is_one_update(const struct curve *curve, int64_t ns)
{
	return ns / 2 <= curve_update_ns(curve);
}

static double increase_uj(const struct curve *curve, size_t i)
{
	return energy_sum_rise(curve->knots[i - 1].sum, curve->knots[i].sum);
}

/* Returns how long before knot i's sample the counter may have reached that value. */
static int64_t lag_ns(const struct curve *curve, size_t i)
{
	const struct knot *knot = &curve->knots[i];
	int64_t interval_ns = knot->time_ns - knot->previous_ns;

	if (!curve->stated.may_lag)
		return 0;
	if (is_slow_counter(curve) && !curve->stated.update_ns)
		return interval_ns;
	return knot->previous_ns > curve->knots[i - 1].time_ns
		       ? interval_ns
		       : MIN(curve_update_ns(curve), interval_ns);
}

/* Returns the width of knot i's time range: its lag, plus the errors of timing and rounding. */
static int64_t slack_ns(const struct curve *curve, size_t i)
{
	const struct stated_resolution *stated = &curve->stated;
	int64_t interval_ns = curve->knots[i].time_ns - curve->knots[i].previous_ns;
	double step_uj = curve_hidden_uj(curve);
	double uj = increase_uj(curve, i);
	double slack =
		(double)lag_ns(curve, i) + (stated->may_lag ? 2.0 * (double)stated->timing_ns : 0);

	if (uj < CURVE_FEW_STEPS * step_uj)
		slack += (double)interval_ns * step_uj / uj;
	return slack < (double)interval_ns ? (int64_t)slack : interval_ns;
}

/* The first sample's value dates from one update period before the counter's first change. */
static void place_line_start(struct curve *curve)
{
	int64_t age_ns = curve->stated.may_lag ? curve_update_ns(curve) : 0;
	const struct knot *knots = curve->knots;

	if (is_slow_counter(curve))
		age_ns = MAX(age_ns, MIN(curve->changes.longest_ns, 2 * age_ns));
	curve->line_ns = curve->straight_ns = MIN(knots[0].time_ns, knots[1].previous_ns - age_ns);
	curve->straight_sum = curve->knots[0].sum;
}

/* Returns a lower bound on the mean power from the line's last bend to this knot. */
static double min_power_w(const struct curve *curve, const struct knot *knot)
{
	const struct stated_resolution *stated = &curve->stated;
	double uj = energy_sum_rise(curve->straight_sum, knot->sum);
	double ns = (double)(knot->time_ns - curve->straight_ns);

	/* A single change does not show over what time its energy accumulated. */
	if (is_slow_counter(curve) && !curve->changes.periods && !stated->update_ns)
		return NAN;
	if (stated->may_lag)
		ns += 2.0 * (double)stated->timing_ns;
	if (stated->step_uj > 1 || uj < CURVE_FEW_STEPS * stated->step_uj)
		uj = fmax(uj - stated->step_uj, 0);
	return uj * 1e3 / ns;
}

static struct interval interval_between(const struct knot *from, const struct knot *to)
{
	return (struct interval){ from->time_ns,
				  to->time_ns,
				  from->sum,
				  to->sum,
				  energy_sum_rise(from->sum, to->sum),
				  .watts = NAN,
				  .peak_w = NAN };
}

/* Emits the intervals up to knot `last`, which the line passes at `line_ns`. */
static void emit(struct curve *curve, size_t last, int64_t line_ns, bool bends,
		 const struct output *output)
{
	struct knot *knots = curve->knots;
	double watts = energy_sum_rise(knots[0].sum, knots[last].sum) * 1e3 /
		       (double)MAX(line_ns - curve->line_ns, 1);
	double peak_w = min_power_w(curve, &knots[last]);

	for (size_t i = 1; i <= last; i++) {
		struct interval interval = interval_between(&knots[i - 1], &knots[i]);

		interval.watts = watts;
		interval.peak_w = peak_w;
		interval.start_until_ns = curve->at_start ? curve->line_ns : 0;
		interval.end_until_ns = knots[i].time_ns - lag_ns(curve, i);
		interval.began_earlier =
			curve->at_start && is_slow_counter(curve) && !curve->changes.is_fast;
		interval.measured = !(interval.began_earlier && curve->after_unknown &&
				      is_one_update(curve, interval.end_ns - interval.start_ns));
		curve->at_start = false;
		output->consume(output->context, &interval);
	}
	curve->line_ns = line_ns;
	if (bends) {
		curve->straight_ns =
			knots[last].time_ns - (curve->stated.may_lag ? lag_ns(curve, last) : 0);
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
static void fit_line(struct curve *curve, bool at_end, const struct output *output)
{
	const struct knot *knots = curve->knots;
	double min_slope = 0, max_slope = INFINITY;
	size_t min_at = 0, max_at = 0, last = curve->count - 1;

	if (curve->at_start)
		place_line_start(curve);
	for (size_t i = 1; i <= last; i++) {
		double per_uj = 1 / energy_sum_rise(knots[0].sum, knots[i].sum);
		double high = (double)(knots[i].time_ns - curve->line_ns) * per_uj;
		double low =
			at_end && i == last ? high : high - (double)slack_ns(curve, i) * per_uj;

		if (low > max_slope)
			return emit(curve, max_at, knots[max_at].time_ns, true, output);
		if (high < min_slope)
			return emit(curve, min_at, knots[min_at].time_ns - slack_ns(curve, min_at),
				    true, output);
		if (low >= min_slope)
			min_slope = low, min_at = i;
		if (high <= max_slope)
			max_slope = high, max_at = i;
	}
	if (at_end)
		return emit(curve, last, knots[last].time_ns, true, output);

	/* All knots fit one line, but the array is full. Emit half of them without a bend. */
	double uj = energy_sum_rise(knots[0].sum, knots[last / 2].sum);

	emit(curve, last / 2,
	     MIN(curve->line_ns + (int64_t)((min_slope + max_slope) / 2 * uj),
		 knots[last / 2].time_ns),
	     false, output);
}

static void restart(struct curve *curve, const struct knot *knot, bool after_unknown)
{
	curve->knots[0] = *knot;
	curve->count = 1;
	curve->at_start = true;
	curve->after_unknown = after_unknown;
}

/* Emits all knots, and then the time up to `end_ns`, in which the energy did not change. */
static void flush(struct curve *curve, int64_t end_ns, bool pending, bool measured,
		  const struct output *output)
{
	while (curve->count > 1)
		fit_line(curve, true, output);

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
	restart(curve, &end, false);
}

/* Whether the counter may simply not have reported the energy since its last change yet. */
static bool is_pending(const struct curve *curve)
{
	const struct change_history *changes = &curve->changes;

	return curve->stated.may_lag &&
	       ((!changes->has_changed && pauses_show_resolution(curve)) ||
		is_one_update(curve, changes->last_ns - changes->changed_ns));
}

/* Whether an increase after a pause accumulated during the pause. If not, the pause was 0 W. */
static bool accumulated_in_pause(const struct curve *curve, int64_t time_ns, double uj)
{
	const struct change_history *changes = &curve->changes;

	if (uj <= ONE_STEP_TOLERANCE * curve_step_uj(curve))
		return true;
	if (!pauses_show_resolution(curve))
		return is_pending(curve);

	/*
	 * A counter that froze and then caught up adds about what its last power would have added.
	 */
	double expected_uj = changes->last_uj * (double)(time_ns - changes->changed_ns) /
			     (double)(time_ns - changes->last_ns);

	return !changes->is_fast || changes->skipped || is_pending(curve) ||
	       (changes->has_changed && uj > expected_uj / CATCH_UP_TOLERANCE &&
		uj < expected_uj * CATCH_UP_TOLERANCE);
}

static void add_break(struct curve *curve, const struct knot *knot, enum break_kind kind,
		      const struct output *output)
{
	bool pending = is_pending(curve), counted = kind == BREAK_COUNTED;

	if (curve->count)
		flush(curve, curve->changes.last_ns, pending, counted || !pending, output);

	struct interval interval = interval_between(curve->count ? &curve->knots[0] : knot, knot);

	interval.gap = curve->count;
	interval.measured = counted;
	interval.end_until_ns = curve->stated.may_lag ? 0 : knot->time_ns;
	output->consume(output->context, &interval);
	restart(curve, knot, !counted);
	change_history_restart(&curve->changes, knot->time_ns);
}

void curve_add_slow_path(struct curve *curve, int64_t time_ns, struct energy_sum sum,
			 enum break_kind gap, interval_consumer *consume, void *context)
{
	struct output output = { consume, context };
	struct knot knot = { time_ns, curve->changes.last_ns, sum };

	if (gap || !curve->count)
		return add_break(curve, &knot, curve->count ? gap : BREAK_UNKNOWN, &output);

	const struct knot *last = &curve->knots[curve->count - 1];
	double uj = energy_sum_rise(last->sum, sum);

	if (uj && last->time_ns < knot.previous_ns && !accumulated_in_pause(curve, time_ns, uj))
		flush(curve, knot.previous_ns, false, true, &output);
	change_history_add(&curve->changes, time_ns, uj);
	if (!uj)
		return;
	curve->coarse |= uj <= ONE_STEP_TOLERANCE * curve->stated.step_uj;
	curve->knots[curve->count++] = knot;
	if (curve_is_exact(curve, uj))
		flush(curve, time_ns, false, true, &output);
	else if (curve->count == CURVE_KNOTS)
		fit_line(curve, false, &output);
}

void curve_finish(struct curve *curve, interval_consumer *consume, void *context)
{
	bool pending = is_pending(curve);

	if (curve->count)
		flush(curve, curve->changes.last_ns, pending, !pending,
		      &(struct output){ consume, context });
}
