// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/filter.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"

/*
 * How many times larger a reading may be than both the rail's history and the next reading. A
 * sleeping device's bursts are thousands of times its idle power, so the limit is wide unless
 * something suggests a fault. The table in docs/reference/energy.md says when each applies.
 */
#define LIMIT_TIGHT 4.0
#define LIMIT_SUSPICIOUS 16.0
#define LIMIT_FROM_ZERO 100.0
#define LIMIT_UNCONFIRMED 1e3
#define LIMIT_ANY 1e5

/* A counter that changed at this many readings in a row is expected to keep changing. */
#define MIN_CONSECUTIVE_CHANGES 3
/* A first value that repeats for this long may be an old one that the driver had cached. */
#define STALE_NS (NS_PER_S / 2)

/*
 * Returns the range at which the counter wraps, or 0 if unknown. hwmon reports none, but on a
 * 32-bit kernel its value is a long, which overflows from INT32_MAX to INT32_MIN.
 */
static double counter_wrap_range_uj(const struct filter *filter, int64_t from, int64_t to)
{
	bool long_overflowed =
		from > INT32_MAX / 2 && from <= INT32_MAX && to < INT32_MIN / 2 && to >= INT32_MIN;

	return filter->wrap_uj ? (double)filter->wrap_uj : long_overflowed ? 0x1p32 : 0;
}

/* Returns the energy between two counter values, or INFINITY if the decrease is impossible. */
static double counter_change_uj(const struct filter *filter, int64_t from, int64_t to)
{
	if (to >= from)
		return (double)((uint64_t)to - (uint64_t)from);

	double fall = (double)((uint64_t)from - (uint64_t)to),
	       range = counter_wrap_range_uj(filter, from, to);

	if (filter->bipolar && (!range || fall < range / 2))
		return -fall;
	return range ? range - fall : INFINITY;
}

static double abs_change_uj(const struct filter *filter, const struct reading *from,
			    const struct reading *to)
{
	return fabs(counter_change_uj(filter, from->value, to->value));
}

static double us_between(const struct reading *from, const struct reading *to)
{
	return (double)(to->time_ns - from->time_ns) * 1e-3;
}

/* Whether a change stays below max_w, over the time since the last change or at least a second. */
static bool is_within_max_power(const struct filter *filter, double uj, int64_t time_ns)
{
	return isfinite(uj) &&
	       uj * 1e-6 <= filter->max_w * fmax(seconds_from_ns(time_ns - filter->changed_ns), 1);
}

/* Returns the largest change that the counter's history explains, or 0 if it has no history. */
static double max_expected_change_uj(const struct filter *filter, const struct reading *reading)
{
	return fmax(filter->peak_w * us_between(&filter->last, reading), filter->largest_uj);
}

static bool counter_has_wrapped(const struct filter *filter, const struct reading *reading)
{
	return reading->value < filter->last.value &&
	       counter_change_uj(filter, filter->last.value, reading->value) >= 0;
}

static enum filter_verdict check_counter_reading(const struct filter *filter,
						 const struct reading *reading)
{
	if (filter->wrap_uj && (reading->value < 0 || reading->value > filter->wrap_uj))
		return FILTER_GARBAGE;
	if (!filter->has_last)
		return FILTER_ACCEPT;
	if (reading->epoch != filter->last.epoch ||
	    (filter->lost_power && counter_has_wrapped(filter, reading)))
		return FILTER_RESET;

	double uj = abs_change_uj(filter, &filter->last, reading);
	bool possible = is_within_max_power(filter, uj, reading->time_ns);

	if (possible &&
	    (reading->trusted || uj <= LIMIT_TIGHT * max_expected_change_uj(filter, reading)))
		return FILTER_ACCEPT;
	return FILTER_HOLD;
}

/*
 * If the change looks like a reset or a driver fault, returns how many times larger than expected
 * it may be. Otherwise returns 0.
 */
static double ratio_limit_if_suspicious(const struct filter *filter, const struct reading *held,
					double uj)
{
	/* If it fell to a large value, assume a wrap: a reset would mean a similar energy. */
	bool plausible_wrap = !filter->gap && uj <= LIMIT_SUSPICIOUS * fabs((double)held->value);

	if (filter->lost_power || (counter_has_wrapped(filter, held) && !plausible_wrap))
		return LIMIT_TIGHT;
	/* A driver that is not ready reads 0. A new counter does too, but it has no history. */
	if (!filter->last.value && held->value >= filter->before_reset)
		return filter->peak_w ? LIMIT_TIGHT : LIMIT_FROM_ZERO;
	/* A bipolar counter that jumps to near 0 was probably reset. */
	return filter->bipolar && fabs((double)held->value) * LIMIT_SUSPICIOUS < uj
		       ? LIMIT_SUSPICIOUS
		       : 0;
}

/*
 * Detects a driver that repeated an old value until it was ready. The jump to the real value is
 * then far larger than the power that follows would explain.
 */
static bool is_jump_from_stale_first_value(const struct filter *filter, const struct reading *held,
					   const struct reading *next)
{
	double unchanged_us = (double)(held->time_ns - filter->changed_ns) * 1e-3;
	double next_w = abs_change_uj(filter, held, next) / us_between(held, next);

	return filter->last.time_ns - filter->changed_ns >= STALE_NS &&
	       abs_change_uj(filter, &filter->last, held) > LIMIT_FROM_ZERO * next_w * unchanged_us;
}

static enum filter_verdict judge_held_counter_reading(const struct filter *filter,
						      const struct reading *held,
						      const struct reading *next, bool urgent)
{
	double uj = abs_change_uj(filter, &filter->last, held),
	       expected_uj = max_expected_change_uj(filter, held);
	double limit = ratio_limit_if_suspicious(filter, held, uj);
	bool possible = is_within_max_power(filter, uj, held->time_ns);

	if (next->epoch != held->epoch)
		return FILTER_GARBAGE;
	if (next->value == held->value) {
		/* A repeated value is suspicious if the counter changed at every reading. */
		bool suspicious = limit || filter->consecutive_changes >= MIN_CONSECUTIVE_CHANGES;
		double max_ratio = limit ?: suspicious ? LIMIT_UNCONFIRMED : LIMIT_ANY;
		bool within_limit = expected_uj ? uj <= max_ratio * expected_uj
						: !limit || !counter_has_wrapped(filter, held);

		return possible && within_limit && (urgent || !suspicious) ? FILTER_ACCEPT
									   : FILTER_HOLD;
	}

	double next_uj = abs_change_uj(filter, held, next);

	/* The counter came back near its earlier value, so the held reading was corrupt. */
	if (abs_change_uj(filter, &filter->last, next) < fmin(uj, next_uj))
		return FILTER_GARBAGE;

	/* The next change confirms the held one, unless it is a decrease or a far larger jump. */
	bool confirms = is_within_max_power(filter, next_uj, next->time_ns) &&
			(!expected_uj || next_uj <= LIMIT_SUSPICIOUS * uj || !limit) &&
			(next->value > held->value || filter->bipolar ||
			 next_uj < (double)filter->wrap_uj / LIMIT_SUSPICIOUS);
	double time_ratio = us_between(&filter->last, held) / us_between(held, next);

	if (confirms && !expected_uj && !limit &&
	    is_jump_from_stale_first_value(filter, held, next))
		return FILTER_RESET;
	if (confirms)
		expected_uj = fmax(expected_uj, next_uj * fmax(time_ratio, 1));
	else if (!expected_uj && !limit)
		expected_uj = uj;
	limit = limit ?: confirms ? LIMIT_ANY : LIMIT_UNCONFIRMED;
	if (possible && uj <= limit * expected_uj)
		return FILTER_ACCEPT;
	/* If the counter drops right after the held value, do not continue from that value. */
	return !confirms && next->value < held->value ? FILTER_GARBAGE : FILTER_RESET;
}

static double abs_watts_of(const struct reading *reading)
{
	return fabs((double)reading->value) * 1e-9;
}

/* A failed bus transfer reads as all one bits, such as 65535 times a power of ten. */
static bool has_all_bits_set(const struct reading *reading)
{
	uint64_t digits = (uint64_t)llabs(reading->value);

	while (digits && digits % 10 == 0)
		digits /= 10;
	/* The driver may also have divided the value by 1000 to convert its unit. */
	return (digits >= INT16_MAX && !(digits & (digits + 1))) || digits == UINT32_MAX / 1000 ||
	       digits == INT32_MAX / 1000;
}

static enum filter_verdict check_power_reading(const struct filter *filter,
					       const struct reading *reading)
{
	double watts = abs_watts_of(reading);

	if (watts > filter->max_w)
		return FILTER_GARBAGE;
	if (watts <= LIMIT_SUSPICIOUS * filter->peak_w)
		return FILTER_ACCEPT;
	return (filter->peak_w && watts > LIMIT_ANY * filter->peak_w) || has_all_bits_set(reading)
		       ? FILTER_HOLD
		       : FILTER_ACCEPT;
}

static enum filter_verdict judge_held_power_reading(const struct reading *held,
						    const struct reading *next)
{
	bool all_ones = has_all_bits_set(held);

	if (all_ones && next->value == held->value)
		return FILTER_HOLD;
	return abs_watts_of(held) <= (all_ones ? LIMIT_SUSPICIOUS : LIMIT_ANY) * abs_watts_of(next)
		       ? FILTER_ACCEPT
		       : FILTER_GARBAGE;
}

static bool is_counter(const struct filter *filter, const struct reading *reading)
{
	return filter->counter || reading->cumulative;
}

enum filter_verdict filter_check(const struct filter *filter, const struct reading *reading)
{
	if (filter->has_last && reading->cumulative != filter->last.cumulative)
		return FILTER_RESET;
	return is_counter(filter, reading) ? check_counter_reading(filter, reading)
					   : check_power_reading(filter, reading);
}

enum filter_verdict filter_decide(const struct filter *filter, const struct reading *held,
				  const struct reading *next, bool urgent)
{
	if (next->cumulative != held->cumulative)
		return FILTER_GARBAGE;
	return is_counter(filter, held) ? judge_held_counter_reading(filter, held, next, urgent)
					: judge_held_power_reading(held, next);
}

static double record_counter_change(struct filter *filter, const struct reading *reading)
{
	double uj = counter_change_uj(filter, filter->last.value, reading->value);

	filter->consecutive_changes = uj ? filter->consecutive_changes + 1 : 0;
	if (!uj)
		return 0;
	filter->peak_w = fmax(filter->peak_w,
			      fabs(uj) * 1e3 / (double)(reading->time_ns - filter->changed_ns));
	if (!filter->gap)
		filter->largest_uj = fmax(filter->largest_uj, fabs(uj));
	filter->changed_ns = reading->time_ns;
	return uj;
}

HOT double filter_store_reading(struct filter *filter, const struct reading *reading,
				enum filter_verdict verdict)
{
	double uj = 0;

	if (!is_counter(filter, reading)) {
		if (abs_watts_of(reading) > filter->peak_w)
			filter->peak_w = abs_watts_of(reading);
	} else if (filter->has_last && verdict == FILTER_ACCEPT) {
		uj = record_counter_change(filter, reading);
	} else {
		filter->changed_ns = reading->time_ns;
		filter->before_reset = filter->last.value;
	}
	filter->has_last = true;
	/* Member by member: a wider load of what was just stored stalls the processor. */
	_Static_assert(sizeof(*reading) == 32, "copy any new member too");
	filter->last = (struct reading){ reading->value, reading->time_ns, reading->epoch,
					 reading->trusted, reading->cumulative };
	filter->gap = GAP_NONE;
	filter->lost_power = false;
	return uj;
}
