// SPDX-License-Identifier: Apache-2.0
#include "agent/core/sampling/tap.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"

/* A counter moves in steps, so two reads close together would show a peak that never was. */
#define MAX_SPACING_NS (10 * NS_PER_MS)
/* A counter that wrapped twice between reads would lose energy. The fastest takes minutes. */
#define MAX_COUNTER_PERIOD_NS (10 * NS_PER_S)
/* After this long, a held reading is accepted if it can be, and else starts a gap. */
#define MAX_HOLD_NS (2 * NS_PER_S)

/* With jitter, a spacing as wide as a counter's would favour some phases over others. */
#define JITTER_SPACING_PARTS 16

/* It depends on the deadline alone, so that all who share one still share a wake-up. */
static int64_t scatter(int64_t deadline_ns, int64_t period_ns)
{
	uint64_t bits = (uint64_t)deadline_ns;

	for (int round = 0; round < 3; round++)
		bits = (bits ^ bits >> 31) * UINT64_C(0x9e3779b97f4a7c15);
	return (int64_t)((bits >> 16) % (uint64_t)period_ns);
}

static void schedule(struct tap *tap)
{
	int64_t last_read_ns = tap->last_tick_ns + tap->last_delay_ns;

	tap->delay_ns = 0;
	if (!tap->period_ns) {
		tap->due_ns = NEVER;
		return;
	}
	tap->deadline_ns = tap_owes_point(tap) ? tap->asked_ns
					       : deadline_after(tap->last_tick_ns, tap->period_ns);
	if (tap->jitter && !tap_owes_point(tap))
		tap->delay_ns = scatter(tap->deadline_ns, tap->period_ns);

	int64_t spacing_ns = tap->period_ns / (tap->jitter ? JITTER_SPACING_PARTS : 2);

	tap->due_ns = MAX(tap->deadline_ns + tap->delay_ns,
			  last_read_ns + MIN(spacing_ns, MAX_SPACING_NS));
}

void tap_set_demand(struct tap *tap, const struct demand *demand, int64_t now)
{
	int64_t period_ns = demand->period_ns;
	bool overdue = tap->period_ns && tap->due_ns < now;

	if (tap->energy.filter.counter)
		period_ns = MIN(period_ns, MAX_COUNTER_PERIOD_NS);
	energy_calibrate(&tap->energy, &demand->calibration);
	/* A counter misses nothing between reads, so it cannot alias. */
	tap->jitter = demand->jitter && !tap->energy.filter.counter;
	tap->levels = demand->levels;
	tap->update_ns = demand->update_ns;
	if (period_ns == tap->period_ns && !demand->point_now)
		return;
	if (!period_ns) {
		energy_forget(&tap->energy);
		tap->holding = false;
		tap->untold_flags = tap->untold_gap = 0;
	}
	/* The deadlines of a faster rate must not lie in the past. */
	if (demand->point_now || period_ns < (tap->period_ns ?: NEVER)) {
		tap->asked_ns = now;
		/* A new stream has not heard of it. */
		tap->gap_announced = false;
	}
	tap->period_ns = period_ns;
	/* An overdue read stays so, or a stall would go unnoticed. */
	if (!overdue || !period_ns)
		schedule(tap);
}

bool tap_is_stalled(const struct tap *tap, int64_t time_ns)
{
	/* A bus that is always this slow is not stalled: it gives what it can. */
	return tap->period_ns &&
	       time_ns - tap->due_ns > MAX(MAX(STALL_NS, tap->period_ns), 2 * tap->late_ns);
}

static void announce_gap(struct tap *tap, struct ring *ring, enum gap_cause cause, int error)
{
	struct point notice = { .rail = tap->rail,
				.flags = POINT_NOTICE,
				.gap = (uint8_t)cause,
				.error = (uint16_t)-error };

	if (!tap->gap_announced)
		tap->gap_announced = ring_push(ring, &notice);
}

void tap_interrupt(struct tap *tap, struct ring *ring, enum gap_cause cause, int error)
{
	if (!tap->period_ns)
		return;
	/* A counter loses nothing by this: its next reading is judged against the same base. */
	tap->holding = false;
	energy_interrupt(&tap->energy, cause);
	announce_gap(tap, ring, cause, error);
}

/* The point is built in the ring, since copying one that was just written stalls the CPU. */
static inline bool push_point(struct tap *tap, struct ring *ring, int64_t tick_ns, uint16_t doubt,
			      struct levels levels, unsigned flags)
{
	struct point *point = ring_reserve(ring);

	if (!point)
		return false;
	point->time_ns = tap->energy.filter.last.time_ns;
	point->tick_ns = tick_ns;
	point->forward_uj = tap->energy.forward.uj;
	point->reverse_uj = tap->energy.reverse.uj;
	point->forward_fj = energy_total_fj(&tap->energy.forward);
	point->reverse_fj = energy_total_fj(&tap->energy.reverse);
	point->rail = tap->rail;
	point->flags = (uint8_t)(flags | tap->untold_flags | (tap->levels ? POINT_HAS_LEVELS : 0));
	point->gap = tap->untold_gap;
	point->doubt = doubt;
	point->levels = levels;
	ring_commit(ring);
	tap->untold_flags = tap->untold_gap = 0;
	return true;
}

static bool is_counter(const struct tap *tap, const struct attempt *attempt)
{
	return tap->energy.filter.counter || attempt->reading.cumulative;
}

static void store(struct tap *tap, struct ring *ring, const struct attempt *attempt)
{
	bool counted = is_counter(tap, attempt), may_lag = counted && !attempt->hardware_time;
	/* The age of a counter's value is part of its resolution, and not an error of the time. */
	int64_t uncertainty_ns = MAX(attempt->uncertainty_ns - (may_lag ? tap->update_ns : 0), 0);

	if (!push_point(tap, ring, attempt->tick_ns - tap->delay_ns,
			point_doubt_from_ns(uncertainty_ns), attempt->levels,
			(counted ? POINT_COUNTED : 0) | (may_lag ? POINT_MAY_LAG : 0)))
		tap->untold_flags |= POINT_AFTER_OVERRUN;
}

static void add_energy(struct tap *tap, const struct reading *reading, enum filter_verdict verdict)
{
	enum gap_cause gap = energy_add(&tap->energy, reading, verdict);

	tap->untold_gap = tap->untold_gap ?: (uint8_t)gap;
	tap->gap_announced = false;
}

static void add_point(struct tap *tap, struct ring *ring, const struct attempt *attempt,
		      enum filter_verdict verdict)
{
	/* A stream that ends gets all of the offset, unless the counter's pace is known. */
	if (is_counter(tap, attempt))
		tap->energy.is_current =
			attempt->hardware_time || (tap_owes_point(tap) && !tap->energy.move_s);
	add_energy(tap, &attempt->reading, verdict);
	store(tap, ring, attempt);
}

/* Returns false if the attempt only repeats the held reading, which then stays held. */
static bool decide_held(struct tap *tap, struct ring *ring, const struct attempt *attempt)
{
	int64_t held_ns = tap->held.reading.time_ns;
	bool urgent = tap_owes_point(tap) || attempt->reading.time_ns - held_ns > MAX_HOLD_NS;
	enum filter_verdict verdict =
		filter_decide(&tap->energy.filter, &tap->held.reading, &attempt->reading, urgent);

	if (verdict == FILTER_HOLD) {
		tap->repeat = *attempt;
		if (urgent)
			announce_gap(tap, ring,
				     is_counter(tap, attempt) ? GAP_RESET : GAP_BAD_VALUE, 0);
		return false;
	}
	tap->holding = false;
	if (verdict == FILTER_GARBAGE) {
		tap_interrupt(tap, ring, GAP_BAD_VALUE, -METER_GARBAGE);
		return true;
	}
	add_point(tap, ring, &tap->held, verdict);
	if (tap->repeat.reading.time_ns > held_ns)
		add_point(tap, ring, &tap->repeat, FILTER_ACCEPT);
	return true;
}

static int take_reading(struct tap *tap, struct ring *ring, const struct attempt *attempt)
{
	const struct filter *filter = &tap->energy.filter;
	int64_t time_ns = attempt->reading.time_ns;
	int64_t last_ns = tap->holding ? tap->repeat.reading.time_ns : filter->last.time_ns;

	if (filter->has_last && time_ns == last_ns) {
		/* A repeat is news only to a stream that has just begun. */
		if (tap_owes_point(tap) && !filter->gap && !tap->holding)
			store(tap, ring, attempt);
		return 0;
	}
	/* One stamp in the future would make all that follow look old. */
	if (filter->has_last && (time_ns < last_ns || (time_ns > attempt->end_ns + STALL_NS &&
						       last_ns <= attempt->end_ns)))
		return -METER_GARBAGE;
	if (tap->holding && !decide_held(tap, ring, attempt))
		return 0;

	enum filter_verdict verdict = filter_is_usual_power(filter, &attempt->reading)
					      ? FILTER_ACCEPT
					      : filter_check(filter, &attempt->reading);

	if (verdict == FILTER_GARBAGE)
		return -METER_GARBAGE;
	if (verdict != FILTER_HOLD) {
		add_point(tap, ring, attempt, verdict);
		return 0;
	}
	tap->holding = true;
	tap->held = tap->repeat = *attempt;
	/* A stream that ends cannot wait for another reading. */
	if (tap_owes_point(tap))
		decide_held(tap, ring, attempt);
	return 0;
}

bool tap_wants_second_read(const struct tap *tap, const struct attempt *attempt)
{
	return is_counter(tap, attempt) && !tap->holding &&
	       filter_check(&tap->energy.filter, &attempt->reading) == FILTER_HOLD;
}

/*
 * A stream on another grid can lose a deadline to a read that is in time for this one. Where the
 * hardware marks repeats, though, a deadline with no point may only have had nothing new.
 */
static bool may_have_missed(const struct tap *tap, const struct attempt *attempt)
{
	int64_t since_ns = attempt->hardware_time ? tap->deadline_ns : tap->last_tick_ns;

	return attempt->tick_ns - tap->delay_ns - since_ns >= tap->period_ns;
}

void tap_record(struct tap *tap, struct ring *ring, const struct attempt *attempt)
{
	if (!tap->period_ns)
		return;

	bool stalled = tap_is_stalled(tap, attempt->end_ns);
	/* Nobody knows at which moment of a read that hung its value was true. */
	bool undated = stalled && !attempt->hardware_time &&
		       attempt->end_ns - attempt->start_ns > STALL_NS / 2;
	int error = attempt->error;

	if (stalled)
		tap_interrupt(tap, ring, GAP_STALL, 0);
	if (may_have_missed(tap, attempt))
		tap->untold_flags |= POINT_AFTER_MISS;
	if (!error && !undated)
		error = take_reading(tap, ring, attempt);
	if (error)
		tap_interrupt(tap, ring, gap_from_error(error), error);
	tap->late_ns = attempt->end_ns - MAX(tap->due_ns, attempt->tick_ns);
	tap->last_tick_ns = attempt->tick_ns - tap->delay_ns;
	tap->last_delay_ns = tap->delay_ns;
	schedule(tap);
}

bool tap_take_scan(struct tap *tap, struct ring *ring, const struct scan *scan, bool fits)
{
	struct reading reading = { .value = scan->power_nw, .time_ns = scan->time_ns };
	const struct filter *filter = &tap->energy.filter;

	if (!tap->period_ns)
		return false;
	if (scan->gap)
		energy_interrupt(&tap->energy, scan->gap);
	if (scan->time_ns <= (filter->has_last ? filter->last.time_ns : 0))
		return false;
	/* A scan has few bits, so only the configured limit applies. */
	if (fabs((double)scan->power_nw) * 1e-9 > filter->max_w) {
		tap_interrupt(tap, ring, GAP_BAD_VALUE, -METER_GARBAGE);
		return false;
	}
	tap->holding = false;
	add_energy(tap, &reading, FILTER_ACCEPT);
	tap->last_tick_ns = scan->time_ns;
	if (!fits) {
		tap->untold_flags |= POINT_AFTER_OVERRUN;
		return true;
	}
	push_point(tap, ring, scan->time_ns, scan->doubt, scan->levels, POINT_SCAN);
	return true;
}

void tap_expect(struct tap *tap, int64_t now)
{
	tap->due_ns = tap->deadline_ns = tap->period_ns ? now : NEVER;
	tap->delay_ns = tap->last_delay_ns = tap->late_ns = 0;
}
