// SPDX-License-Identifier: Apache-2.0
#include "agent/sampler/poller.h"

#include <math.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "hal/buffer.h"

/* Reads are kept up to this far apart, or one step of a counter would look like a power peak. */
#define MAX_SPACING_NS (10 * NS_PER_MS)
/* A counter that wrapped twice between reads would lose energy. The fastest takes minutes. */
#define MAX_COUNTER_PERIOD_NS (10 * NS_PER_S)
/* After this long, a held reading is accepted if plausible, and otherwise starts a gap. */
#define MAX_HOLD_NS (2 * NS_PER_S)

/* With jitter, reads may be closer together, or some phases of the period would be favoured. */
#define JITTER_SPACING_DIVISOR 16

/* A hash of the deadline, so that rails with the same deadline still share one wake-up. */
static int64_t jitter_delay_ns(int64_t deadline_ns, int64_t period_ns)
{
	uint64_t bits = (uint64_t)deadline_ns;

	for (int round = 0; round < 3; round++)
		bits = (bits ^ bits >> 31) * UINT64_C(0x9e3779b97f4a7c15);
	return (int64_t)((bits >> 16) % (uint64_t)period_ns);
}

HOT static void schedule_next_read(struct poller *poller)
{
	int64_t last_read_ns = poller->last_tick_ns + poller->last_delay_ns;

	poller->delay_ns = 0;
	if (!poller->period_ns) {
		poller->due_ns = NEVER;
		return;
	}
	poller->deadline_ns =
		poller_has_pending_request(poller)
			? poller->asked_ns
			: next_multiple_of_period(poller->last_tick_ns, poller->period_ns);
	if (poller->jitter && !poller_has_pending_request(poller))
		poller->delay_ns = jitter_delay_ns(poller->deadline_ns, poller->period_ns);

	int64_t spacing_ns = poller->period_ns / (poller->jitter ? JITTER_SPACING_DIVISOR : 2);

	poller->due_ns = MAX(poller->deadline_ns + poller->delay_ns,
			     last_read_ns + MIN(spacing_ns, MAX_SPACING_NS));
}

void poller_set_request(struct poller *poller, const struct rail_request *request, int64_t now)
{
	int64_t period_ns = request->period_ns;
	bool overdue = poller->period_ns && poller->due_ns < now;

	if (poller->energy.filter.counter)
		period_ns = MIN(period_ns, MAX_COUNTER_PERIOD_NS);
	energy_calibrate(&poller->energy, &request->calibration);
	/* A counter misses nothing between reads, so it cannot alias and needs no jitter. */
	poller->jitter = request->jitter && !poller->energy.filter.counter;
	poller->volts_amps = request->volts_amps;
	poller->urgent = request->urgent;
	poller->update_ns = request->update_ns;
	poller->awaited = request->point_now;
	if (period_ns == poller->period_ns && !request->point_now)
		return;
	if (!period_ns) {
		energy_forget_last_reading(&poller->energy);
		poller->holding = false;
		poller->pending_flags = poller->pending_gap = 0;
	}
	/* When the rate rises, start from now, so that no deadline lies in the past. */
	if (request->point_now || period_ns < (poller->period_ns ?: NEVER)) {
		poller->asked_ns = now;
		/* Announce any open gap again, for a stream that has just started. */
		poller->gap_announced = false;
	}
	poller->period_ns = period_ns;
	/* Do not reschedule an overdue read, or a stall would go unnoticed. */
	if (!overdue || !period_ns)
		schedule_next_read(poller);
}

bool poller_is_stalled(const struct poller *poller, int64_t time_ns)
{
	/* A bus that was about this slow on the previous read is not stalled. */
	return poller->period_ns && time_ns - poller->due_ns > MAX(MAX(STALL_NS, poller->period_ns),
								   2 * poller->late_ns);
}

static void push_gap_start(struct poller *poller, struct ring *ring, enum gap_cause cause,
			   int error)
{
	struct point notice = { .rail = poller->rail,
				.flags = POINT_GAP_START,
				.gap = (uint8_t)cause,
				.error = (uint16_t)-error };

	if (!poller->gap_announced)
		poller->gap_announced = ring_push(ring, &notice);
}

void poller_start_gap(struct poller *poller, struct ring *ring, enum gap_cause cause, int error)
{
	if (!poller->period_ns)
		return;
	/*
	 * A counter loses no energy here: its next reading is compared with the last accepted one.
	 */
	poller->holding = false;
	energy_mark_gap(&poller->energy, cause);
	push_gap_start(poller, ring, cause, error);
}

/* The point is built in the ring, since copying one that was just written stalls the CPU. */
static inline bool push_point(struct poller *poller, struct ring *ring, int64_t tick_ns,
			      uint16_t uncertainty, struct volts_amps volts_amps, unsigned flags)
{
	struct point *point = ring_reserve(ring);

	if (!point)
		return false;
	point->time_ns = poller->energy.filter.last.time_ns;
	point->tick_ns = tick_ns;
	point->forward_uj = poller->energy.forward.uj;
	point->reverse_uj = poller->energy.reverse.uj;
	point->forward_fj = energy_total_fj(&poller->energy.forward);
	point->reverse_fj = energy_total_fj(&poller->energy.reverse);
	point->rail = poller->rail;
	point->flags = (uint8_t)(flags | poller->pending_flags |
				 (poller->volts_amps ? POINT_HAS_VOLTS_AMPS : 0));
	point->gap = poller->pending_gap;
	point->uncertainty = uncertainty;
	point->volts_amps = volts_amps;
	ring_commit(ring);
	poller->pending_flags = poller->pending_gap = 0;
	return true;
}

static bool is_counter(const struct poller *poller, const struct attempt *attempt)
{
	return poller->energy.filter.counter || attempt->reading.cumulative;
}

HOT static void push_attempt_as_point(struct poller *poller, struct ring *ring,
				      const struct attempt *attempt)
{
	bool counted = is_counter(poller, attempt), may_lag = counted && !attempt->hardware_time;
	/*
	 * A counter's value can be one update period old. That is reported as resolution, so leave
	 * it out of the time uncertainty.
	 */
	int64_t uncertainty_ns =
		MAX(attempt->uncertainty_ns - (may_lag ? poller->update_ns : 0), 0);

	if (!push_point(poller, ring, attempt->tick_ns - poller->delay_ns,
			point_uncertainty_from_ns(uncertainty_ns), attempt->volts_amps,
			(counted ? POINT_COUNTED : 0) | (may_lag ? POINT_MAY_LAG : 0) |
				(attempt->is_scan ? POINT_SCAN : 0)))
		poller->pending_flags |= POINT_AFTER_OVERRUN;
}

static void add_energy(struct poller *poller, const struct reading *reading,
		       enum filter_verdict verdict)
{
	enum gap_cause gap = energy_add_reading(&poller->energy, reading, verdict);

	poller->pending_gap = poller->pending_gap ?: (uint8_t)gap;
	poller->gap_announced = false;
}

HOT static void add_energy_and_push_point(struct poller *poller, struct ring *ring,
					  const struct attempt *attempt,
					  enum filter_verdict verdict)
{
	/*
	 * At a stream's end, apply the pending offset unless the counter's update period is known.
	 */
	if (is_counter(poller, attempt))
		poller->energy.is_current =
			attempt->hardware_time ||
			(poller_has_pending_request(poller) && !poller->energy.change_s);
	add_energy(poller, &attempt->reading, verdict);
	push_attempt_as_point(poller, ring, attempt);
}

/* Returns false if the attempt only repeats the held reading, which then stays held. */
static bool judge_held_reading(struct poller *poller, struct ring *ring,
			       const struct attempt *attempt)
{
	int64_t held_ns = poller->held.reading.time_ns;
	bool urgent = poller_has_pending_request(poller) ||
		      attempt->reading.time_ns - held_ns > MAX_HOLD_NS;
	enum filter_verdict verdict = filter_decide(&poller->energy.filter, &poller->held.reading,
						    &attempt->reading, urgent);

	if (verdict == FILTER_HOLD) {
		poller->repeat = *attempt;
		if (urgent)
			push_gap_start(poller, ring,
				       is_counter(poller, attempt) ? GAP_RESET : GAP_BAD_VALUE, 0);
		return false;
	}
	poller->holding = false;
	if (verdict == FILTER_GARBAGE) {
		poller_start_gap(poller, ring, GAP_BAD_VALUE, -METER_GARBAGE);
		return true;
	}

	/* The deadline may have been missed before any of the three readings. */
	uint8_t missed = poller->pending_flags & POINT_AFTER_MISS;

	add_energy_and_push_point(poller, ring, &poller->held, verdict);
	poller->pending_flags |= missed;
	if (poller->repeat.reading.time_ns > held_ns)
		add_energy_and_push_point(poller, ring, &poller->repeat, FILTER_ACCEPT);
	poller->pending_flags |= missed;
	return true;
}

HOT static int filter_and_add_reading(struct poller *poller, struct ring *ring,
				      const struct attempt *attempt)
{
	const struct filter *filter = &poller->energy.filter;
	int64_t time_ns = attempt->reading.time_ns;
	int64_t last_ns = poller->holding ? poller->repeat.reading.time_ns : filter->last.time_ns;

	if (filter->has_last && time_ns == last_ns) {
		/* Store a repeated timestamp only for a stream that needs its first point. */
		if (poller_has_pending_request(poller) && !filter->gap && !poller->holding)
			push_attempt_as_point(poller, ring, attempt);
		return 0;
	}
	/* Reject a timestamp in the future, which would make all later ones look out of order. */
	if (filter->has_last && (time_ns < last_ns || (time_ns > attempt->end_ns + STALL_NS &&
						       last_ns <= attempt->end_ns)))
		return -METER_GARBAGE;
	if (poller->holding && !judge_held_reading(poller, ring, attempt))
		return 0;

	enum filter_verdict verdict = filter_is_usual_power(filter, &attempt->reading)
					      ? FILTER_ACCEPT
					      : filter_check(filter, &attempt->reading);

	if (verdict == FILTER_GARBAGE)
		return -METER_GARBAGE;
	if (verdict != FILTER_HOLD) {
		add_energy_and_push_point(poller, ring, attempt, verdict);
		return 0;
	}
	poller->holding = true;
	poller->held = poller->repeat = *attempt;
	/* A stream that ends cannot wait for another reading. */
	if (poller_has_pending_request(poller))
		judge_held_reading(poller, ring, attempt);
	return 0;
}

HOT bool poller_wants_second_read(const struct poller *poller, const struct attempt *attempt)
{
	return is_counter(poller, attempt) && !poller->holding &&
	       filter_check(&poller->energy.filter, &attempt->reading) == FILTER_HOLD;
}

/*
 * A read that is on time for this poller can still miss the deadline of a stream with another
 * period. With hardware timestamps, though, a deadline without a point may just have had no new
 * value.
 */
static bool may_have_missed_deadline(const struct poller *poller, const struct attempt *attempt)
{
	int64_t since_ns = attempt->hardware_time ? poller->deadline_ns : poller->last_tick_ns;

	return attempt->tick_ns - poller->delay_ns - since_ns >= poller->period_ns;
}

HOT void poller_add_attempt(struct poller *poller, struct ring *ring, const struct attempt *attempt)
{
	if (!poller->period_ns)
		return;

	bool stalled = poller_is_stalled(poller, attempt->end_ns);
	/* If a read hung, it is unknown at which moment of the read the value was measured. */
	bool time_unknown = stalled && !attempt->hardware_time &&
			    attempt->end_ns - attempt->start_ns > STALL_NS / 2;
	int error = attempt->error;

	if (stalled)
		poller_start_gap(poller, ring, GAP_STALL, 0);
	if (may_have_missed_deadline(poller, attempt))
		poller->pending_flags |= POINT_AFTER_MISS;
	if (!error && !time_unknown)
		error = filter_and_add_reading(poller, ring, attempt);
	if (error)
		poller_start_gap(poller, ring, gap_from_error(error), error);
	poller->late_ns = attempt->end_ns - MAX(poller->due_ns, attempt->tick_ns);
	poller->last_tick_ns = attempt->tick_ns - poller->delay_ns;
	poller->last_delay_ns = poller->delay_ns;
	schedule_next_read(poller);
}

bool poller_add_scan(struct poller *poller, struct ring *ring, const struct scan *scan, bool fits)
{
	struct reading reading = { .value = scan->value, .time_ns = scan->time_ns };
	const struct filter *filter = &poller->energy.filter;

	if (!poller->period_ns)
		return false;
	if (scan->gap)
		energy_mark_gap(&poller->energy, scan->gap);
	if (scan->time_ns <= (filter->has_last ? filter->last.time_ns : 0))
		return false;
	/* A scan's few bits cannot hold a wild value, so only the configured limit is checked. */
	if (scan->value == SCAN_BAD_VALUE || fabs((double)scan->value) * 1e-9 > filter->max_w) {
		poller_start_gap(poller, ring, GAP_BAD_VALUE, -METER_GARBAGE);
		return false;
	}
	poller->holding = false;
	add_energy(poller, &reading, FILTER_ACCEPT);
	poller->last_tick_ns = scan->time_ns;
	if (!fits) {
		poller->pending_flags |= POINT_AFTER_OVERRUN;
		return true;
	}
	push_point(poller, ring, scan->time_ns, scan->uncertainty, scan->volts_amps, POINT_SCAN);
	return true;
}

bool poller_add_row(struct poller *poller, struct ring *ring, const struct scan *scan, bool fits)
{
	const struct filter *filter = &poller->energy.filter;
	int64_t last_ns = filter->has_last ? poller->last_tick_ns : 0;

	if (!poller->period_ns)
		return false;
	if (scan->gap)
		energy_mark_gap(&poller->energy, scan->gap);
	if (scan->value == SCAN_NO_VALUE || scan->time_ns <= last_ns)
		return false;
	if (last_ns && pace_add_interval(&poller->pace, scan->time_ns - last_ns))
		energy_mark_gap(&poller->energy, GAP_NO_DATA);
	if (!filter->counter)
		return poller_add_scan(poller, ring, scan, fits);

	struct attempt attempt = {
		scan->time_ns,
		scan->time_ns,
		scan->time_ns,
		.is_scan = true,
		.reading = { scan->value, scan->time_ns },
		.uncertainty_ns = point_uncertainty_ns(scan->uncertainty) + poller->update_ns,
		.volts_amps = scan->volts_amps,
	};

	bool has_room = ring_reserve(ring);

	if (scan->value == SCAN_BAD_VALUE || filter_and_add_reading(poller, ring, &attempt))
		poller_start_gap(poller, ring, GAP_BAD_VALUE, -METER_GARBAGE);
	poller->last_tick_ns = scan->time_ns;
	return fits || !has_room;
}

void poller_make_due_now(struct poller *poller, int64_t now)
{
	poller->due_ns = poller->deadline_ns = poller->period_ns ? now : NEVER;
	poller->delay_ns = poller->last_delay_ns = poller->late_ns = 0;
}
