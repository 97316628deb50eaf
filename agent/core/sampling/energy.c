// SPDX-License-Identifier: Apache-2.0
#include "agent/core/sampling/energy.h"

#include <math.h>

#include "base/clock.h"

/* How far a counter may outrun its own record before a step is doubted. */
#define SURGE 16
/* The same for a wrap that failed reads hid, since a reset may be why they failed. */
#define SURGE_IN_GAP 2
/* Stands in for the record of a counter that has not moved yet. */
#define ASSUMED_W 100
/* Firmware may save up this much time before it moves its counter. */
#define LONGEST_UPDATE_S 10
/* A rise that is unusual, and faster than this too, must prove itself. */
#define WILD_W 1000
#define PROBATION_NS (300 * NS_PER_MS)
#define LIVELY_MOVES 3

void energy_attach(struct energy *energy, const struct channel *channel)
{
	if (energy->method != channel->method)
		energy->has_last = false;
	energy->method = channel->method;
	energy->bipolar = channel->bipolar;
	energy->wrap_uj = channel->wrap_uj;
}

void energy_forget(struct energy *energy)
{
	energy->has_last = energy->may_return = energy->suspended = energy->holding = false;
	energy->forward.remainder_uj = fmax(energy->forward.remainder_uj, 0);
	energy->gap = GAP_NONE;
}

void energy_interrupt(struct energy *energy, enum gap_cause cause)
{
	energy->gap = energy->gap ?: cause;
	energy->suspended |= cause == GAP_SUSPEND;
}

/* A negative amount stays in the remainder, as a debt. */
static void total_add(struct energy_total *total, double uj)
{
	total->remainder_uj += uj;
	if (total->remainder_uj >= 1) {
		uint64_t whole = (uint64_t)total->remainder_uj;

		total->uj += whole;
		total->remainder_uj -= (double)whole;
	}
}

static void flow(struct energy *energy, double uj)
{
	total_add(uj < 0 ? &energy->reverse : &energy->forward, fabs(uj));
}

static double watts(const struct energy *energy, const struct reading *reading)
{
	return (double)reading->value * 1e-9 * energy->calibration.gain +
	       energy->calibration.offset_w;
}

/* The trapezoid, cut in two where it crosses zero. */
static void integrate(struct energy *energy, const struct reading *reading)
{
	double from_w = watts(energy, &energy->last), to_w = watts(energy, reading);
	double half_us = (double)(reading->time_ns - energy->last.time_ns) * 0.5e-3;

	if (from_w * to_w >= 0) {
		flow(energy, (from_w + to_w) * half_us);
		return;
	}

	double share = from_w / (from_w - to_w);

	flow(energy, from_w * share * half_us);
	flow(energy, to_w * (1 - share) * half_us);
}

/* A counter's move from one value to another. */
struct step {
	int64_t uj;
	/* Its size, calibrated, and the time in which it may have built up. */
	double joules, seconds;
};

static struct step step_of(const struct energy *energy, int64_t uj, double seconds)
{
	return (struct step){ uj, fabs((double)uj * 1e-6 * energy->calibration.gain), seconds };
}

static bool is_possible(const struct energy *energy, struct step step)
{
	return step.joules <= energy->calibration.max_power_w * fmax(step.seconds, 1);
}

static bool is_usual(const struct energy *energy, struct step step, double surge)
{
	return step.joules <= surge * (energy->peak_w ?: ASSUMED_W) * step.seconds;
}

/* hwmon states no range, but a 32-bit kernel passes a long, which goes from top to bottom. */
static int64_t range_of(const struct energy *energy, int64_t from, int64_t to)
{
	bool long_overflowed =
		from > INT32_MAX / 2 && from <= INT32_MAX && to < INT32_MIN / 2 && to >= INT32_MIN;

	return energy->wrap_uj ?: long_overflowed ? INT64_C(1) << 32 : 0;
}

/* A fall is a wrap only if the energy that this implies is believable. */
static bool is_wrap(const struct energy *energy, struct step step, int64_t to)
{
	if (energy->suspended)
		return false;
	if (energy->gap && energy->gap != GAP_STALL)
		return is_usual(energy, step, SURGE_IN_GAP);
	/* After a reset, too, all of the new value would have been counted in this time. */
	return is_usual(energy, step, SURGE) || step.uj / SURGE <= to;
}

/* Whether the counter can have got from one value to the other by counting. */
static bool follow(const struct energy *energy, int64_t from, int64_t to, double seconds,
		   struct step *step)
{
	int64_t uj;

	if (__builtin_sub_overflow(to, from, &uj))
		return false;
	*step = step_of(energy, uj, seconds);
	if (uj < 0 && range_of(energy, from, to)) {
		*step = step_of(energy, uj + range_of(energy, from, to), seconds);
		return is_possible(energy, *step) && is_wrap(energy, *step, to);
	}
	if (!energy->bipolar)
		return uj >= 0 && is_possible(energy, *step);

	bool collapsed = fabs((double)to) * SURGE < fabs((double)uj);

	return is_possible(energy, *step) && (!collapsed || (to && is_usual(energy, *step, SURGE)));
}

static double seconds_to_count(const struct energy *energy, const struct reading *reading)
{
	return fmin(seconds_from_ns(reading->time_ns - energy->moved_ns),
		    seconds_from_ns(reading->time_ns - energy->last.time_ns) + LONGEST_UPDATE_S);
}

bool energy_doubts(const struct energy *energy, const struct reading *reading)
{
	struct step step;

	if (energy->method != METHOD_COUNTER || !energy->has_last ||
	    reading->value == energy->last.value)
		return false;
	return !follow(energy, energy->last.value, reading->value,
		       seconds_to_count(energy, reading), &step) ||
	       !is_usual(energy, step, SURGE);
}

/* Whether the counter is back where it was before it jumped, or nearer there than to the jump. */
static bool has_returned(const struct energy *energy, const struct reading *reading,
			 struct step *step)
{
	double seconds = seconds_from_ns(reading->time_ns - energy->return_ns);

	return energy->may_return &&
	       fabs((double)reading->value - (double)energy->return_uj) <
		       fabs((double)reading->value - (double)energy->last.value) &&
	       follow(energy, energy->return_uj, reading->value, seconds, step);
}

static void count(struct energy *energy, const struct reading *reading)
{
	const struct calibration *calibration = &energy->calibration;
	struct step step;

	if (reading->epoch != energy->last.epoch) {
		energy_interrupt(energy, GAP_RESET);
		energy->may_return = false;
		energy->moved_ns = reading->time_ns;
		return;
	}
	if (has_returned(energy, reading, &step)) {
		energy_interrupt(energy, GAP_BAD_VALUE);
		energy->may_return = false;
	} else if (!follow(energy, energy->last.value, reading->value,
			   seconds_to_count(energy, reading), &step)) {
		energy_interrupt(energy, GAP_RESET);
		if (!energy->may_return) {
			energy->may_return = true;
			energy->return_uj = energy->last.value;
			energy->return_ns = energy->last.time_ns;
		}
		energy->moved_ns = reading->time_ns;
		return;
	}
	energy->moves_in_a_row = step.uj ? energy->moves_in_a_row + 1 : 0;
	if (step.uj) {
		if (!energy->holding)
			energy->peak_w = fmax(energy->peak_w, step.joules / step.seconds);
		energy->pace_s = step.seconds;
		energy->moved_ns = reading->time_ns;
		energy->may_return = false;
	}

	double measured_us =
		energy->gap ? 0 : (double)(reading->time_ns - energy->last.time_ns) * 1e-3;
	double uj = (double)step.uj * calibration->gain + calibration->offset_w * measured_us;

	if (energy->bipolar || calibration->gain < 0) {
		flow(energy, uj);
		return;
	}

	/* Between two moves of a one-way counter, a negative offset is a debt for the next to pay.
	 */
	double most_debt_uj =
		fabs(calibration->offset_w) * fmin(2 * (energy->pace_s ?: 1), 2) * 1e6;

	total_add(&energy->forward, uj);
	energy->forward.remainder_uj = fmax(energy->forward.remainder_uj, -most_debt_uj);
}

/*
 * Garbage stays as it is, or goes away. A real surge goes on, unless the counter is one that moves
 * only now and then. Its energy is not lost by the wait.
 */
static bool must_prove_itself(struct energy *energy, const struct reading *reading)
{
	bool lively = energy->moves_in_a_row >= LIVELY_MOVES;
	struct step step;

	if (reading->vouched || reading->value <= energy->last.value ||
	    reading->epoch != energy->last.epoch || has_returned(energy, reading, &step) ||
	    !follow(energy, energy->last.value, reading->value, seconds_to_count(energy, reading),
		    &step))
		return false;
	if (energy->holding && reading->value == energy->held_uj)
		return lively || reading->time_ns - energy->held_ns < PROBATION_NS;
	/* A counter that moves only now and then may have saved up a second's energy. */
	if (step.joules <= WILD_W * fmax(step.seconds, lively ? 0 : 1) ||
	    is_usual(energy, step, SURGE))
		return false;
	if (energy->holding && reading->value > energy->held_uj)
		return false;
	energy->holding = true;
	energy->held_uj = reading->value;
	energy->held_ns = reading->time_ns;
	return true;
}

static bool is_garbage(const struct energy *energy, const struct reading *reading)
{
	if (energy->method != METHOD_COUNTER)
		return fabs(watts(energy, reading)) > energy->calibration.max_power_w;
	return energy->wrap_uj && (reading->value < 0 || reading->value > energy->wrap_uj);
}

int energy_add(struct energy *energy, const struct reading *reading)
{
	if (is_garbage(energy, reading) || (energy->has_last && energy->method == METHOD_COUNTER &&
					    must_prove_itself(energy, reading)))
		return -METER_GARBAGE;
	if (!energy->has_last)
		energy->moved_ns = reading->time_ns;
	else if (energy->method == METHOD_COUNTER)
		count(energy, reading);
	else if (!energy->gap)
		integrate(energy, reading);

	enum gap_cause gap = energy->gap;

	energy->gap = GAP_NONE;
	energy->suspended = energy->holding = false;
	energy->has_last = true;
	energy->last = *reading;
	return (int)gap;
}
