// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/energy.h"

#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"

#define MAX_OFFSET_DELAY_S 20

void energy_set_channel(struct energy *energy, const struct channel *channel)
{
	struct filter *filter = &energy->filter;
	bool counter = channel->method == METHOD_COUNTER;

	if (filter->counter != counter)
		*filter = (struct filter){ counter, .max_w = filter->max_w, .gap = filter->gap };
	/* A counter that replaces power readings, as in a battery, can count in both directions. */
	filter->bipolar = channel->bipolar || !counter;
	filter->wrap_uj = channel->wrap_uj;
}

void energy_calibrate(struct energy *energy, const struct calibration *calibration)
{
	energy->calibration = *calibration;
	energy->filter.max_w = calibration->max_power_w / fabs(calibration->gain);
}

void energy_forget_last_reading(struct energy *energy)
{
	energy->filter.has_last = energy->filter.lost_power = false;
	energy->filter.gap = GAP_NONE;
	energy->waiting_us = 0;
	energy->forward.remainder_uj = fmax(energy->forward.remainder_uj, 0);
}

void energy_mark_gap(struct energy *energy, enum gap_cause cause)
{
	energy->filter.gap = energy->filter.gap ?: cause;
	energy->filter.lost_power |= cause == GAP_SUSPEND || cause == GAP_REMOVED;
}

/* A negative amount stays in the remainder, and is subtracted from later energy. */
static void energy_total_add_uj(struct energy_total *total, double uj)
{
	total->remainder_uj += uj;
	if (total->remainder_uj >= 1) {
		uint64_t whole = (uint64_t)total->remainder_uj;

		total->uj += whole;
		total->remainder_uj -= (double)whole;
	}
}

static void add_to_forward_or_reverse(struct energy *energy, double uj)
{
	energy_total_add_uj(uj < 0 ? &energy->reverse : &energy->forward, fabs(uj));
}

static double calibrated_watts(const struct energy *energy, const struct reading *reading)
{
	return (double)reading->value * 1e-9 * energy->calibration.gain +
	       energy->calibration.offset_w;
}

/* Integrates by the trapezoid rule. If the power crosses zero, each side is added separately. */
static void integrate_power(struct energy *energy, const struct reading *reading)
{
	double from_w = calibrated_watts(energy, &energy->filter.last),
	       to_w = calibrated_watts(energy, reading);
	double half_us = (double)(reading->time_ns - energy->filter.last.time_ns) * 0.5e-3;

	if (from_w * to_w >= 0) {
		add_to_forward_or_reverse(energy, (from_w + to_w) * half_us);
		return;
	}

	double share = from_w / (from_w - to_w);

	add_to_forward_or_reverse(energy, from_w * share * half_us);
	add_to_forward_or_reverse(energy, to_w * (1 - share) * half_us);
}

static void add_counter_change(struct energy *energy, double counted_uj, double measured_us)
{
	const struct calibration *calibration = &energy->calibration;
	double uj = counted_uj * calibration->gain + calibration->offset_w * measured_us;

	if (energy->filter.bipolar || calibration->gain < 0) {
		add_to_forward_or_reverse(energy, uj);
	} else if (uj >= 0) {
		energy_total_add_uj(&energy->forward, uj);
	} else {
		/* The offset made this negative. Subtract it, capped, from the next increase. */
		double max_debt_uj =
			calibration->offset_w * fmin(2 * (energy->change_s ?: 1), 2) * 1e6;

		energy->forward.remainder_uj = fmax(energy->forward.remainder_uj + uj, max_debt_uj);
	}
}

HOT enum gap_cause energy_add_reading(struct energy *energy, const struct reading *reading,
				      enum filter_verdict verdict)
{
	struct filter *filter = &energy->filter;
	enum gap_cause gap = filter->gap;

	/* A switch between a counter and power readings is a gap, but not a counter reset. */
	if (!gap && verdict == FILTER_RESET)
		gap = reading->cumulative == filter->last.cumulative ? GAP_RESET : GAP_NO_DATA;

	bool continues = filter->has_last && !gap;

	if (!filter->counter && !reading->cumulative) {
		if (continues)
			integrate_power(energy, reading);
		filter_store_reading(filter, reading, verdict);
		return gap;
	}

	double measured_us =
		continues ? (double)(reading->time_ns - filter->last.time_ns) * 1e-3 : 0;
	double unchanged_s = seconds_from_ns(reading->time_ns - filter->changed_ns);
	bool has_changed = filter->peak_w > 0;
	double uj = filter_store_reading(filter, reading, verdict);

	if (uj && has_changed)
		energy->change_s = unchanged_s;
	energy->waiting_us += measured_us;
	/* Add the offset only when the counter changes, or it would hide its steps. */
	if (!uj && continues && !energy->is_current &&
	    unchanged_s < fmin(2 * (energy->change_s ?: 1), MAX_OFFSET_DELAY_S))
		return gap;
	add_counter_change(energy, uj, energy->waiting_us);
	energy->waiting_us = 0;
	return gap;
}
