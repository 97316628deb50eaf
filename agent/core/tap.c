// SPDX-License-Identifier: Apache-2.0
#include "agent/core/tap.h"

#include <sys/param.h>

#include "base/clock.h"

/* A counter moves in steps, so two reads close together would show a peak that never was. */
#define MAX_SPACING_NS (10 * NS_PER_MS)
/* A counter that wrapped twice between reads would lose energy. The fastest takes minutes. */
#define MAX_COUNTER_PERIOD_NS (10 * NS_PER_S)

static void schedule(struct tap *tap)
{
	if (!tap->period_ns) {
		tap->due_ns = NEVER;
		return;
	}
	tap->deadline_ns = tap_owes_point(tap) ? tap->asked_ns
					       : deadline_after(tap->last_tick_ns, tap->period_ns);
	tap->due_ns =
		MAX(tap->deadline_ns, tap->last_tick_ns + MIN(tap->period_ns / 2, MAX_SPACING_NS));
}

void tap_set_demand(struct tap *tap, const struct demand *demand, int64_t now)
{
	int64_t period_ns = demand->period_ns;
	bool overdue = tap->period_ns && tap->due_ns < now;

	if (tap->energy.method == METHOD_COUNTER)
		period_ns = MIN(period_ns, MAX_COUNTER_PERIOD_NS);
	tap->energy.calibration = demand->calibration;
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

static void store(struct tap *tap, struct ring *ring, int64_t tick_ns)
{
	struct point point = {
		.time_ns = tap->energy.last.time_ns,
		.tick_ns = tick_ns,
		.forward_uj = tap->energy.forward.uj,
		.reverse_uj = tap->energy.reverse.uj,
		.rail = tap->rail,
		.flags = tap->untold_flags,
		.gap = tap->untold_gap,
	};

	if (ring_push(ring, &point))
		tap->untold_flags = tap->untold_gap = 0;
	else
		tap->untold_flags |= POINT_AFTER_OVERRUN;
}

static int take_reading(struct tap *tap, struct ring *ring, const struct attempt *attempt)
{
	const struct energy *energy = &tap->energy;
	int64_t time_ns = attempt->reading.time_ns;

	if (energy->has_last && time_ns == energy->last.time_ns) {
		/* A repeat is news only to a stream that has just begun. */
		if (tap_owes_point(tap) && !energy->gap)
			store(tap, ring, attempt->tick_ns);
		return 0;
	}
	/* One stamp in the future would make all that follow look old. */
	if (energy->has_last &&
	    (time_ns < energy->last.time_ns ||
	     (time_ns > attempt->end_ns + STALL_NS && energy->last.time_ns <= attempt->end_ns)))
		return -METER_GARBAGE;

	int gap = energy_add(&tap->energy, &attempt->reading);

	if (gap < 0)
		return gap;
	tap->untold_gap = tap->untold_gap ?: (uint8_t)gap;
	tap->gap_announced = false;
	store(tap, ring, attempt->tick_ns);
	return 0;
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
	if (attempt->tick_ns - tap->deadline_ns >= tap->period_ns)
		tap->untold_flags |= POINT_AFTER_MISS;
	if (!error && !undated)
		error = take_reading(tap, ring, attempt);
	if (error)
		tap_interrupt(tap, ring, gap_from_error(error), error);
	tap->late_ns = attempt->end_ns - MAX(tap->due_ns, attempt->tick_ns);
	tap->last_tick_ns = attempt->tick_ns;
	schedule(tap);
}
