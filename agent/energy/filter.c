// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/filter.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

/*
 * How many times a reading may exceed both the rail's history and the next reading. A sleeping
 * device's bursts are thousands of times its floor, so without a sign of a fault the limit is wide.
 */
#define LIMIT_USUAL 4.0
#define LIMIT_ODD_VALUE 16.0
#define LIMIT_FROM_ZERO 100.0
#define LIMIT_UNCONFIRMED 1e3
#define LIMIT_ANY 1e5

#define RUNNING_MOVES 3
#define STALE_NS (NS_PER_S / 2)

/* hwmon states no range, but a 32-bit kernel passes a long, which goes from top to bottom. */
static double range_of(const struct filter *filter, int64_t from, int64_t to)
{
	bool long_overflowed =
		from > INT32_MAX / 2 && from <= INT32_MAX && to < INT32_MIN / 2 && to >= INT32_MIN;

	return filter->wrap_uj ? (double)filter->wrap_uj : long_overflowed ? 0x1p32 : 0;
}

/* What a counter must have counted between two values, or INFINITY if it cannot have. */
static double move_uj(const struct filter *filter, int64_t from, int64_t to)
{
	if (to >= from)
		return (double)((uint64_t)to - (uint64_t)from);

	double fall = (double)((uint64_t)from - (uint64_t)to), range = range_of(filter, from, to);

	if (filter->bipolar && (!range || fall < range / 2))
		return -fall;
	return range ? range - fall : INFINITY;
}

static double size_uj(const struct filter *filter, const struct reading *from,
		      const struct reading *to)
{
	return fabs(move_uj(filter, from->value, to->value));
}

static double us_between(const struct reading *from, const struct reading *to)
{
	return (double)(to->time_ns - from->time_ns) * 1e-3;
}

/* A counter may save up its energy until it moves, and the first move may come at once. */
static bool is_possible(const struct filter *filter, double uj, int64_t time_ns)
{
	return isfinite(uj) &&
	       uj * 1e-6 <= filter->max_w * fmax(seconds_from_ns(time_ns - filter->moved_ns), 1);
}

/* The move that the counter's history explains, or 0 if it has none. */
static double usual_uj(const struct filter *filter, const struct reading *reading)
{
	return fmax(filter->peak_w * us_between(&filter->last, reading), filter->largest_uj);
}

static bool wraps(const struct filter *filter, const struct reading *reading)
{
	return reading->value < filter->last.value &&
	       move_uj(filter, filter->last.value, reading->value) >= 0;
}

static enum filter_verdict check_counter(const struct filter *filter, const struct reading *reading)
{
	if (filter->wrap_uj && (reading->value < 0 || reading->value > filter->wrap_uj))
		return FILTER_GARBAGE;
	if (!filter->has_last)
		return FILTER_ACCEPT;
	if (reading->epoch != filter->last.epoch || (filter->lost_power && wraps(filter, reading)))
		return FILTER_RESET;

	double uj = size_uj(filter, &filter->last, reading);
	bool possible = is_possible(filter, uj, reading->time_ns);

	if (possible && (reading->trusted || uj <= LIMIT_USUAL * usual_uj(filter, reading)))
		return FILTER_ACCEPT;
	return FILTER_HOLD;
}

/* Returns 0 unless the move has a sign of a fault. */
static double limit_for_sign(const struct filter *filter, const struct reading *held, double uj)
{
	/* After a reset, too, most of this move would have been counted in this time. */
	bool ends_high = !filter->gap && uj <= LIMIT_ODD_VALUE * fabs((double)held->value);

	if (filter->lost_power || (wraps(filter, held) && !ends_high))
		return LIMIT_USUAL;
	/* A driver that is not ready reads 0. So does a new counter, which then has no history. */
	if (!filter->last.value && held->value >= filter->before_reset)
		return filter->peak_w ? LIMIT_USUAL : LIMIT_FROM_ZERO;
	/* A bipolar counter is reset to about 0. */
	return filter->bipolar && fabs((double)held->value) * LIMIT_ODD_VALUE < uj ? LIMIT_ODD_VALUE
										   : 0;
}

/*
 * A driver that is not ready may repeat an old value. Its first move is then far more than the
 * power of the next would have added in all that time.
 */
static bool ends_stale_start(const struct filter *filter, const struct reading *held,
			     const struct reading *next)
{
	double still_us = (double)(held->time_ns - filter->moved_ns) * 1e-3;
	double onward_w = size_uj(filter, held, next) / us_between(held, next);

	return filter->last.time_ns - filter->moved_ns >= STALE_NS &&
	       size_uj(filter, &filter->last, held) > LIMIT_FROM_ZERO * onward_w * still_us;
}

static enum filter_verdict decide_counter(const struct filter *filter, const struct reading *held,
					  const struct reading *next, bool urgent)
{
	double uj = size_uj(filter, &filter->last, held), usual = usual_uj(filter, held);
	double limit = limit_for_sign(filter, held, uj);
	bool possible = is_possible(filter, uj, held->time_ns);

	if (next->epoch != held->epoch)
		return FILTER_GARBAGE;
	if (next->value == held->value) {
		/* It is no surprise that a counter which moves in steps stands still. */
		bool doubtful = limit || filter->moves_in_a_row >= RUNNING_MOVES;
		double most = limit ?: doubtful ? LIMIT_UNCONFIRMED : LIMIT_ANY;
		bool fits = usual ? uj <= most * usual : !limit || !wraps(filter, held);

		return possible && fits && (urgent || !doubtful) ? FILTER_ACCEPT : FILTER_HOLD;
	}

	double onward_uj = size_uj(filter, held, next);

	if (size_uj(filter, &filter->last, next) < fmin(uj, onward_uj))
		return FILTER_GARBAGE;

	/* A next move that is itself a fall or a far greater jump confirms nothing. */
	bool confirms = is_possible(filter, onward_uj, next->time_ns) &&
			(!usual || onward_uj <= LIMIT_ODD_VALUE * uj || !limit) &&
			(next->value > held->value || filter->bipolar ||
			 onward_uj < (double)filter->wrap_uj / LIMIT_ODD_VALUE);
	double longer = us_between(&filter->last, held) / us_between(held, next);

	if (confirms && !usual && !limit && ends_stale_start(filter, held, next))
		return FILTER_RESET;
	if (confirms)
		usual = fmax(usual, onward_uj * fmax(longer, 1));
	else if (!usual && !limit)
		usual = uj;
	limit = limit ?: confirms ? LIMIT_ANY : LIMIT_UNCONFIRMED;
	if (possible && uj <= limit * usual)
		return FILTER_ACCEPT;
	/* A value that the counter falls from at once is no base to go on from. */
	return !confirms && next->value < held->value ? FILTER_GARBAGE : FILTER_RESET;
}

static double watts_of(const struct reading *reading)
{
	return fabs((double)reading->value) * 1e-9;
}

/* A failed transfer reads as all ones, such as 65535 in some decimal unit. */
static bool is_all_ones(const struct reading *reading)
{
	uint64_t digits = (uint64_t)llabs(reading->value);

	while (digits && digits % 10 == 0)
		digits /= 10;
	/* A driver may have divided it, for a coarser unit. */
	return (digits >= INT16_MAX && !(digits & (digits + 1))) || digits == UINT32_MAX / 1000 ||
	       digits == INT32_MAX / 1000;
}

static enum filter_verdict check_power(const struct filter *filter, const struct reading *reading)
{
	double watts = watts_of(reading);

	if (watts > filter->max_w)
		return FILTER_GARBAGE;
	if (watts <= LIMIT_ODD_VALUE * filter->peak_w)
		return FILTER_ACCEPT;
	return (filter->peak_w && watts > LIMIT_ANY * filter->peak_w) || is_all_ones(reading)
		       ? FILTER_HOLD
		       : FILTER_ACCEPT;
}

static enum filter_verdict decide_power(const struct reading *held, const struct reading *next)
{
	bool all_ones = is_all_ones(held);

	if (all_ones && next->value == held->value)
		return FILTER_HOLD;
	return watts_of(held) <= (all_ones ? LIMIT_ODD_VALUE : LIMIT_ANY) * watts_of(next)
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
	return is_counter(filter, reading) ? check_counter(filter, reading)
					   : check_power(filter, reading);
}

enum filter_verdict filter_decide(const struct filter *filter, const struct reading *held,
				  const struct reading *next, bool urgent)
{
	if (next->cumulative != held->cumulative)
		return FILTER_GARBAGE;
	return is_counter(filter, held) ? decide_counter(filter, held, next, urgent)
					: decide_power(held, next);
}

static double take_move(struct filter *filter, const struct reading *reading)
{
	double uj = move_uj(filter, filter->last.value, reading->value);

	filter->moves_in_a_row = uj ? filter->moves_in_a_row + 1 : 0;
	if (!uj)
		return 0;
	filter->peak_w = fmax(filter->peak_w,
			      fabs(uj) * 1e3 / (double)(reading->time_ns - filter->moved_ns));
	if (!filter->gap)
		filter->largest_uj = fmax(filter->largest_uj, fabs(uj));
	filter->moved_ns = reading->time_ns;
	return uj;
}

double filter_take(struct filter *filter, const struct reading *reading,
		   enum filter_verdict verdict)
{
	double uj = 0;

	if (!is_counter(filter, reading)) {
		if (watts_of(reading) > filter->peak_w)
			filter->peak_w = watts_of(reading);
	} else if (filter->has_last && verdict == FILTER_ACCEPT) {
		uj = take_move(filter, reading);
	} else {
		filter->moved_ns = reading->time_ns;
		filter->before_reset = filter->last.value;
	}
	filter->has_last = true;
	filter->last = *reading;
	filter->gap = GAP_NONE;
	filter->lost_power = false;
	return uj;
}
