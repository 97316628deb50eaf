// SPDX-License-Identifier: Apache-2.0
#include "agent/core/sampling/tap.h"

#include <sys/param.h>

#include "base/clock.h"

/* A counter moves in steps, so two reads close together would show a peak that never was. */
#define MAX_SPACING_NS (10 * NS_PER_MS)
/* A counter that wrapped twice between reads would lose energy. The fastest takes minutes. */
#define MAX_COUNTER_PERIOD_NS (10 * NS_PER_S)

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

	if (tap->energy.method == METHOD_COUNTER)
		period_ns = MIN(period_ns, MAX_COUNTER_PERIOD_NS);
	tap->energy.calibration = demand->calibration;
	/* A counter misses nothing between reads, so it cannot alias. */
	tap->jitter = demand->jitter && tap->energy.method != METHOD_COUNTER;
	tap->levels = demand->levels;
	tap->update_ns = demand->update_ns;
	if (period_ns == tap->period_ns && !demand->point_now)
		return;
	if (!period_ns) {
		energy_forget(&tap->energy);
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

void tap_interrupt(struct tap *tap, struct ring *ring, enum gap_cause cause, int error)
{
	struct point notice = { .rail = tap->rail,
				.flags = POINT_NOTICE,
				.gap = (uint8_t)cause,
				.error = (uint16_t)-error };

	if (!tap->period_ns)
		return;
	energy_interrupt(&tap->energy, cause);
	if (!tap->gap_announced)
		tap->gap_announced = ring_push(ring, &notice);
}

static struct point next_point(const struct tap *tap, int64_t tick_ns, uint16_t doubt,
			       struct levels levels)
{
	return (struct point){
		.time_ns = tap->energy.last.time_ns,
		.tick_ns = tick_ns,
		.forward_uj = tap->energy.forward.uj,
		.reverse_uj = tap->energy.reverse.uj,
		.rail = tap->rail,
		.flags = tap->untold_flags | (tap->levels ? POINT_HAS_LEVELS : 0),
		.gap = tap->untold_gap,
		.doubt = doubt,
		.levels = levels,
	};
}

static void store(struct tap *tap, struct ring *ring, const struct attempt *attempt)
{
	struct point point =
		next_point(tap, attempt->tick_ns - tap->delay_ns,
			   point_doubt_from_ns(attempt->uncertainty_ns), attempt->levels);

	if (ring_push(ring, &point))
		tap->untold_flags = tap->untold_gap = 0;
	else
		tap->untold_flags |= POINT_AFTER_OVERRUN;
}

static int add_energy(struct tap *tap, const struct reading *reading)
{
	int gap = energy_add(&tap->energy, reading);

	if (gap < 0)
		return gap;
	tap->untold_gap = tap->untold_gap ?: (uint8_t)gap;
	tap->gap_announced = false;
	return 0;
}

static int take_reading(struct tap *tap, struct ring *ring, const struct attempt *attempt)
{
	const struct energy *energy = &tap->energy;
	int64_t time_ns = attempt->reading.time_ns;

	if (energy->has_last && time_ns == energy->last.time_ns) {
		/* A repeat is news only to a stream that has just begun. */
		if (tap_owes_point(tap) && !energy->gap)
			store(tap, ring, attempt);
		return 0;
	}
	/* One stamp in the future would make all that follow look old. */
	if (energy->has_last &&
	    (time_ns < energy->last.time_ns ||
	     (time_ns > attempt->end_ns + STALL_NS && energy->last.time_ns <= attempt->end_ns)))
		return -METER_GARBAGE;

	int error = add_energy(tap, &attempt->reading);

	if (!error)
		store(tap, ring, attempt);
	return error;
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

	if (!tap->period_ns)
		return false;
	if (scan->gap)
		energy_interrupt(&tap->energy, scan->gap);
	if (scan->time_ns <= (tap->energy.has_last ? tap->energy.last.time_ns : 0))
		return false;
	if (add_energy(tap, &reading) < 0) {
		tap_interrupt(tap, ring, GAP_BAD_VALUE, -METER_GARBAGE);
		return false;
	}
	tap->last_tick_ns = scan->time_ns;
	if (!fits) {
		tap->untold_flags |= POINT_AFTER_OVERRUN;
		return true;
	}

	struct point point = next_point(tap, scan->time_ns, scan->doubt, scan->levels);

	point.flags |= POINT_SCAN;
	if (ring_push(ring, &point))
		tap->untold_flags = tap->untold_gap = 0;
	return true;
}

void tap_expect(struct tap *tap, int64_t now)
{
	tap->due_ns = tap->deadline_ns = tap->period_ns ? now : NEVER;
	tap->delay_ns = tap->last_delay_ns = tap->late_ns = 0;
}
